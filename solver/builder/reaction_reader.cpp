#include "solver/builder/reaction_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/builder/dependency_order.hpp"
#include "solver/formula/substitution.hpp"
#include "solver/model/limits.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

/// The equation of a reaction, in parts. Each part is the equation with all else blanked, so that it keeps its offsets.
class ReactionEquation {
public:
    struct Term {
        std::string coefficient, species;  ///< The first is empty for 1.
    };

    explicit ReactionEquation(const SourceText& entry) : source_{entry.key, entry.key, entry.path, entry.place} {
        constexpr std::array<std::string_view, 6> arrows{"<->", "<=>", "⇌", "↔", "->", "→"};
        for (const std::string_view arrow : arrows) {
            const std::size_t start = entry.key.find(arrow);
            if (start == std::string::npos) continue;
            for (const std::string_view other : arrows) {
                if (entry.key.find(other) < start || entry.key.find(other, start + arrow.size()) != std::string::npos)
                    entry.refuse("a reaction has one arrow; give each step of a chain its own line");
            }
            is_reversible = arrow != "->" && arrow != "→";
            sides = {terms_in(0, start), terms_in(start + arrow.size(), entry.key.size())};
            if (sides[0].empty() && sides[1].empty()) entry.refuse("a reaction needs a species on one side at least");
            return;
        }
        entry.refuse("expected an equation such as 'A + 2 B -> C', or with '<->'");
    }

    std::array<std::vector<Term>, 2> sides;
    bool is_reversible = false;
    std::vector<std::string> names;  ///< All that it holds, each once.

private:
    [[nodiscard]] std::string part(std::size_t start, std::size_t end) const {
        return std::string(start, ' ') + source_.text.substr(start, end - start);
    }

    std::vector<Term> terms_in(std::size_t start, std::size_t end) {
        std::string bare = source_.text.substr(start, end - start);
        std::erase(bare, ' ');
        if (bare.empty() || bare == "0" || bare == "∅") return {};
        const std::vector<Token> tokens = pointing_into(source_, [&] { return tokenize(part(start, end)); });
        std::vector<Term> terms;
        std::size_t first = 0, species = tokens.size();
        int depth = 0;
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            const Token& token = tokens[i];
            depth += token.text == "(" || token.text == "[" ? 1 : token.text == ")" || token.text == "]" ? -1 : 0;
            if (token.kind == Token::Kind::name && std::ranges::count(names, token.text) == 0)
                names.push_back(token.text);
            if (token.kind == Token::Kind::name && depth == 0) species = i;
            if (token.kind != Token::Kind::end && (token.text != "+" || depth != 0)) continue;
            if (species == tokens.size()) source_.refuse_at(tokens[first].offset, "expected a species, as in '2 A'");
            const std::size_t after = species > first && tokens[species - 1].text == "*" ? species - 1 : species;
            terms.push_back({after == first ? "" : part(tokens[first].offset, tokens[after].offset),
                             part(tokens[species].offset, token.offset)});
            first = i + 1;
            species = tokens.size();
        }
        return terms;
    }

    SourceText source_;
};

class ReactionReader {
public:
    ReactionReader(const Model& model, FormulaReader& formulas, Problem& problem)
        : formulas_(formulas), problem_(problem), graph_(problem.graph) {
        if (!model.molecules) return;
        molecules_ = formulas.constant(*model.molecules);
        if (graph_[*molecules_].value <= 0) model.molecules->refuse("must be positive");
        if (model.reactions.empty()) model.molecules->refuse("gives noise to the 'reactions', and there are none");
        if (!model.time.dt) model.molecules->refuse("noise is drawn for each step, so it needs time.dt");
    }

    void read(const Model::Reaction& written) {
        const ReactionEquation equation(written.entry);
        check_rate_count(written, equation.is_reversible);
        std::vector<std::string> indices = equation.names;
        std::erase_if(indices, [&](const std::string& name) { return !formulas_.scope().indices.contains(name); });
        for (const Selection& selection : selections_of(indices, formulas_.scope().indices, written.entry)) {
            if (++count_ > limits::members)
                written.entry.refuse(fmt::format("the reactions are over the limit of {}", limits::members));
            read_member(written, equation, selection);
        }
    }

    std::vector<SourcedFormula> parts;

private:
    /// By species, in the order written.
    using Side = std::vector<Yield>;

    void check_rate_count(const Model::Reaction& written, bool is_reversible) const {
        const std::size_t given = written.rates.size();
        if (!is_reversible && given != 1) written.entry.refuse("'->' takes one constant or rate; '<->' takes two");
        if (is_reversible && given != 2 && (given != 1 || written.is_mass_action))
            written.entry.refuse("'<->' takes two constants, as [forward, backward]");
        if (is_reversible && given == 1 && molecules_)
            written.entry.refuse("the noise of molecules needs both rates, as {rate: [forward, backward]}");
    }

    Formula read_rate(SourceText text, const Selection& selection) {
        text.selection = selection;
        if (formulas_.holds_rates(formulas_.value_of(text).components)) text.refuse("a reaction cannot hold ddt()");
        const NodeId rate = parts.emplace_back(formulas_.read(text, Place::rate)).root();
        if (molecules_ && (graph_[rate].uses & (uses_derivative | uses_reduction)) != 0)
            text.refuse("with molecules, a reaction cannot hold a derivative or a non-local term");
        return {&graph_, rate};
    }

    void add_to(Side& side, std::size_t species, Formula amount) {
        const auto earlier = std::ranges::find(side, species, &Yield::species);
        if (earlier == side.end()) return side.push_back({species, amount.id});
        earlier->amount = (Formula{&graph_, earlier->amount} + amount).id;
    }

    Side read_side(const std::vector<ReactionEquation::Term>& terms, const SourceText& whole) {
        const auto value_of = [&](const std::string& part) {
            const NodeId root = pointing_into(
                whole, [&] { return parse_formula(part, formulas_.scope(), "", graph_, whole.selection).root; });
            return graph_[root];
        };
        Side side;
        for (const auto& [coefficient, name] : terms) {
            const Token word = tokenize(name)[0];
            if (!formulas_.scope().names.contains(word.text) && !formulas_.scope().families.contains(word.text))
                whole.refuse_at(word.offset, fmt::format("unknown species '{}'{}", word.text,
                                                         suggest_spelling(word.text, problem_.species_names())));
            const Node species = value_of(name);
            if (species.op != Op::species || stands_for_rate(species))
                whole.refuse_at(name.find_first_not_of(' '),
                                "this is no species; a fixed amount belongs in the constant");
            Formula amount = zero(graph_).number(1);
            if (!coefficient.empty()) {
                if (const Node node = value_of(coefficient); !node.is_constant() || !(node.value >= 0))
                    whole.refuse_at(coefficient.find_first_not_of(' '),
                                    "a coefficient is a constant that is not negative; join species with '+'");
                amount.id = formulas_.constant({coefficient, "", whole.path, whole.place, whole.selection});
            }
            add_to(side, species.index, amount);
        }
        return side;
    }

    Formula by_mass_action(Formula rate, const Side& reactants) {
        for (const auto& [species, order] : reactants) {
            const Formula value{&graph_, problem_.species[species].value};
            rate = rate * (graph_[order].is_number(1) ? value : value.call(Op::pow, {&graph_, order}));
        }
        return rate;
    }

    [[nodiscard]] std::string spelling(const Side& side) const {
        std::vector<std::string> terms;
        for (const auto& [species, amount] : side)
            terms.push_back((graph_[amount].is_number(1) ? "" : problem_.print(amount) + " ") +
                            problem_.species[species].name);
        return terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + "));
    }

    void read_member(const Model::Reaction& written, const ReactionEquation& equation, const Selection& selection) {
        std::array rates{zero(graph_), zero(graph_)};
        for (std::size_t i = 0; i < written.rates.size(); ++i) rates.at(i) = read_rate(written.rates[i], selection);
        if (!selection.indices.empty() && rates[0].is(0) && rates[1].is(0)) return;
        const SourceText whole{written.entry.key, "", written.entry.path, written.entry.place, selection};
        std::array<Side, 2> sides;
        try {
            sides = {read_side(equation.sides[0], whole), read_side(equation.sides[1], whole)};
        } catch (const InputError&) {
            // A condition on the indices can leave out the members whose subscripts would be out of range.
            const auto is_off = [&](Formula rate) { return vanishes_with(graph_, rate.id, {}); };
            if (!selection.indices.empty() && std::ranges::all_of(rates, is_off)) return;
            throw;
        }
        for (std::size_t i = 0; i < 2 && written.is_mass_action; ++i)
            rates.at(i) = by_mass_action(rates.at(i), sides.at(i));
        Side yields = sides[1];
        for (const auto& [species, amount] : sides[0]) add_to(yields, species, -Formula{&graph_, amount});
        std::erase_if(yields, [&](const Yield& own) { return graph_[own.amount].is_number(0); });
        const std::string name =
            fmt::format("{} {} {}", spelling(sides[0]), equation.is_reversible ? "<->" : "->", spelling(sides[1]));
        problem_.reactions.push_back({name, (rates[0] - rates[1]).id, yields});
        if (!molecules_ || yields.empty()) return;
        const Formula forward = rates[0].call(Op::abs);
        const Formula variance = (forward + rates[1].call(Op::abs)) / Formula{&graph_, *molecules_};
        problem_.fluctuations.push_back({fmt::format("reactions.{}.{}", name, repeats_[name]++), variance.id, yields});
        for (const Yield& own : yields) problem_.species[own.species].fluctuates = true;
    }

    FormulaReader& formulas_;
    Problem& problem_;
    Graph& graph_;
    std::optional<NodeId> molecules_;
    std::size_t count_ = 0;
    std::map<std::string, std::size_t> repeats_;
};

}  // namespace

std::vector<SourcedFormula> read_reactions(const Model& model, FormulaReader& formulas, Problem& problem) {
    ReactionReader reader(model, formulas, problem);
    for (const Model::Reaction& written : model.reactions) reader.read(written);
    return std::move(reader.parts);
}

}  // namespace dapple
