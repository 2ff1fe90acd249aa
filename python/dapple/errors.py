"""What Dapple raises, besides OSError for files. Each has the message that the command would print."""


class InputError(ValueError):
    """A model, a value or an array is malformed, or cannot be treated correctly."""


class Divergence(ArithmeticError):
    """The equations blow up, or a function leaves its domain. A simulation keeps its last finite state."""


class DeviceError(RuntimeError):
    """There is no usable OpenCL device, it has too little memory, or its driver has failed."""
