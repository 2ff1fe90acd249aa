#include "workflow/config/yaml_writer.hpp"

#include <yaml-cpp/emitter.h>

namespace dapple {
namespace {

void emit(YAML::Emitter& out, const Value& value) {
    switch (value.kind) {
        case Value::Kind::empty: out << YAML::Null; break;
        case Value::Kind::scalar: out << value.text; break;
        case Value::Kind::list:
            if (value.children.empty() || value.children.front().kind != Value::Kind::map) out << YAML::Flow;
            out << YAML::BeginSeq;
            for (const Value& item : value.children) emit(out, item);
            out << YAML::EndSeq;
            break;
        case Value::Kind::map:
            if (value.children.empty()) out << YAML::Flow;
            out << YAML::BeginMap;
            for (const Value& entry : value.children) emit(out << YAML::Key << entry.key << YAML::Value, entry);
            out << YAML::EndMap;
    }
}

}  // namespace

std::string to_yaml(const Value& root) {
    YAML::Emitter out;
    emit(out, root);
    return std::string(out.c_str()) + "\n";
}

}  // namespace dapple
