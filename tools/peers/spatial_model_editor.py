"""Prints the seconds of processor time that PyPI's sme takes for a nucleus that leaks, and the mean that is left in it.

spatial_model_editor.py Pixel PIXELS
spatial_model_editor.py DUNE PIXELS POINTS_ON_EACH_OUTLINE
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import sme

SIDE, CELL, NUCLEUS, DIFFUSIVITY, PERMEABILITY, END = 21, 10, 4, 20, 1, 2


def as_sbml(labels: list[int], pixels: int) -> str:
    def each(text: str) -> str:
        places = (("cytosol", 1, 0), ("nucleus", 2, 1))
        return "".join(text.format(name=name, label=label, start=start) for name, label, start in places)

    axes = "".join(
        f'<spatial:coordinateComponent spatial:id="{axis}Coord" spatial:type="cartesian{axis.upper()}">'
        f'<spatial:boundaryMin spatial:id="{axis}Min" spatial:value="0"/>'
        f'<spatial:boundaryMax spatial:id="{axis}Max" spatial:value="{length}"/></spatial:coordinateComponent>'
        for axis, length in zip("xyz", (SIDE, SIDE, 1), strict=True)
    )
    compartments = each(
        '<compartment id="{name}" name="{name}" spatialDimensions="3" constant="true"><spatial:compartmentMapping '
        'spatial:id="{name}_map" spatial:domainType="{name}_type" spatial:unitSize="1"/></compartment>'
    )
    species = each(
        '<species id="in_{name}" name="in_{name}" compartment="{name}" initialConcentration="{start}" constant="false" '
        'hasOnlySubstanceUnits="false" boundaryCondition="false" spatial:isSpatial="true"/>'
    )
    diffusivities = each(
        f'<parameter id="D_{{name}}" value="{DIFFUSIVITY}" constant="true">'
        '<spatial:diffusionCoefficient spatial:variable="in_{name}" spatial:type="isotropic"/></parameter>'
    )
    types = each('<spatial:domainType spatial:id="{name}_type" spatial:spatialDimensions="3"/>')
    domains = each('<spatial:domain spatial:id="{name}_domain" spatial:domainType="{name}_type"/>')
    volumes = each(
        '<spatial:sampledVolume spatial:id="{name}_volume" spatial:domainType="{name}_type" '
        'spatial:sampledValue="{label}"/>'
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2" spatial:required="true"
      xmlns:spatial="http://www.sbml.org/sbml/level3/version1/spatial/version1">
<model id="cell" substanceUnits="mole" timeUnits="second" volumeUnits="cubic_metre" lengthUnits="metre">
<listOfUnitDefinitions><unitDefinition id="cubic_metre" name="m3"><listOfUnits>
<unit kind="metre" exponent="3" scale="0" multiplier="1"/></listOfUnits></unitDefinition></listOfUnitDefinitions>
<listOfCompartments>{compartments}
<compartment id="cytosol_nucleus_membrane" spatialDimensions="2" constant="true"/></listOfCompartments>
<listOfSpecies>{species}</listOfSpecies><listOfParameters>{diffusivities}</listOfParameters>
<listOfReactions><reaction id="leak" reversible="true" compartment="cytosol_nucleus_membrane" spatial:isLocal="true">
<listOfReactants><speciesReference species="in_nucleus" stoichiometry="1" constant="true"/></listOfReactants>
<listOfProducts><speciesReference species="in_cytosol" stoichiometry="1" constant="true"/></listOfProducts>
<kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><cn>{PERMEABILITY}</cn>
<apply><minus/><ci>in_nucleus</ci><ci>in_cytosol</ci></apply></apply></math></kineticLaw></reaction></listOfReactions>
<spatial:geometry spatial:coordinateSystem="cartesian">
<spatial:listOfCoordinateComponents>{axes}</spatial:listOfCoordinateComponents>
<spatial:listOfDomainTypes>{types}</spatial:listOfDomainTypes><spatial:listOfDomains>{domains}</spatial:listOfDomains>
<spatial:listOfGeometryDefinitions>
<spatial:sampledFieldGeometry spatial:id="geometry" spatial:isActive="true" spatial:sampledField="labels">
<spatial:listOfSampledVolumes>{volumes}</spatial:listOfSampledVolumes></spatial:sampledFieldGeometry>
</spatial:listOfGeometryDefinitions><spatial:listOfSampledFields>
<spatial:sampledField spatial:id="labels" spatial:dataType="uint32" spatial:numSamples1="{pixels}"
  spatial:numSamples2="{pixels}" spatial:numSamples3="1" spatial:interpolationType="nearestNeighbor"
  spatial:compression="uncompressed" spatial:samplesLength="{len(labels)}">{" ".join(map(str, labels))}
</spatial:sampledField></spatial:listOfSampledFields></spatial:geometry></model></sbml>"""


def with_outlines(text: str, points: int, pixels: int) -> str:
    """Its API cannot set the mesh, but its own files can. Triangles are as long as the outline's segments."""
    for key, value in (("maxPoints", points), ("maxAreas", round((3 * pixels / points) ** 2))):
        entries = f'<{key} size="dynamic"><value0>{value}</value0><value1>{value}</value1></{key}>'
        text = re.sub(f"<{key} .*?</{key}>", entries, text, flags=re.DOTALL)
    return text


def main(solver: str, pixels: int, outline: int = 0) -> None:
    along = ((np.arange(pixels) + 0.5) / pixels - 0.5) * SIDE
    radius = np.hypot(along, along[:, None])
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        file.write(as_sbml(((radius < CELL).astype(int) + (radius < NUCLEUS)).ravel().tolist(), pixels))
        file.flush()
        model = sme.open_sbml_file(file.name)
        if outline:
            model.export_sbml_file(file.name)
            Path(file.name).write_text(with_outlines(Path(file.name).read_text(), outline, pixels))
            model = sme.open_sbml_file(file.name)
    started = time.process_time()
    last = model.simulate(END, END, simulator_type=getattr(sme.SimulatorType, solver))[-1]
    print(time.process_time() - started, last.species_concentration["in_nucleus"][0][radius < NUCLEUS].mean())


main(sys.argv[1], *map(int, sys.argv[2:]))
