#include "tuners/tvm/trace_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/scanning.h"
#include "base/text.h"
#include "bundle/tuner.h"
#include "triage/comparison/features.h"

namespace tvtriage {
namespace {

// The variables of the loops around a block, outermost first.
std::vector<std::string> loops_around(std::string_view block, std::string_view workload) {
  const std::size_t at = workload.find(fmt::format("block(\"{}\")", block));
  if (at == kNone) return {};
  const std::vector<std::string_view> lines = split_lines(workload.substr(0, at));
  std::vector<std::string> loops;
  std::size_t indent = kNone;
  for (auto each = lines.rbegin(); each != lines.rend(); ++each) {
    const std::size_t own_indent = each->find_first_not_of(' ');
    if (own_indent >= indent) continue;
    const bool is_the_block = std::exchange(indent, own_indent) == kNone;
    std::string_view line = trim(*each);
    if (is_the_block) continue;
    if (!skip(line, "for ")) break;
    std::vector<std::string> names;
    for (line = line.substr(0, line.find(" in ")); !line.empty(); skip(line, ", ")) {
      line.remove_prefix(names.emplace_back(line.substr(0, line.find(", "))).size());
    }
    loops.insert(loops.begin(), names.begin(), names.end());
  }
  return loops;
}

// An instruction is [kind, inputs, attributes, outputs]. Inputs and outputs are variables such as
// "b0", "l2" and "v5".
class TraceLabeller {
 public:
  explicit TraceLabeller(std::string_view workload) : workload_(workload) {}

  DecisionLabels read(const Json& trace) {
    if (!trace.is_array() || trace.size() != 2 || !trace[0].is_array()) return {};
    const Json& instructions = trace[0];
    for (const Json& each : instructions) {
      if (is_instruction(each)) follow(each[0], each[1], each[2], each[3]);
    }
    DecisionLabels labels;
    DecisionNames names;
    std::map<std::string, int> uses;
    for (const Json& decision : trace[1]) {
      const Amount index =
          decision.is_array() && !decision.empty() ? amount_of(decision[0]) : Amount();
      if (!index || *index >= std::ssize(instructions) || !is_instruction(instructions[*index]))
        continue;
      const Json& instruction = instructions[*index];
      const std::string name = names.next(plain_text(instruction[0]));
      std::string label = instruction[3].empty() ? "" : meanings_[plain_text(instruction[3][0])];
      if (label.empty()) continue;
      if (const int use = ++uses[label]; use > 1) label += fmt::format("#{}", use);
      labels[name] = clip(label, 120);
    }
    return labels;
  }

 private:
  static bool is_instruction(const Json& json) {
    return json.is_array() && json.size() == 4 && json[0].is_string() && json[1].is_array() &&
           json[2].is_array() && json[3].is_array();
  }

  struct Instruction {
    std::string kind;
    const Json& inputs;
    const Json& outputs;
    std::string subject;  // the name of its first input
    std::string attribute;

    std::string part(std::string_view name) const {
      return fmt::format("{}{}{}", subject, subject.empty() ? "" : ".", name);
    }
  };

  void follow(const std::string& kind, const Json& inputs, const Json& attributes,
              const Json& outputs) {
    const Instruction step{kind, inputs, outputs,
                           inputs.empty() ? "" : names_[plain_text(inputs[0])],
                           attributes.empty() ? "" : plain_text(attributes[0])};
    // Later steps change the loops, so only the first look at a block matches the workload.
    std::vector<std::string> loops;
    if (kind == "GetLoops" && blocks_seen_.insert(step.subject).second)
      loops = loops_around(step.subject, workload_);
    for (std::size_t at = 0; at < outputs.size(); ++at) {
      names_[plain_text(outputs[at])] =
          clip(loops.size() == outputs.size() ? step.part(loops[at]) : output_name(step, at), 100);
    }
    explain_samples(step);
  }

  static std::string output_name(const Instruction& step, std::size_t at) {
    if (step.kind == "GetSBlock" || step.kind == "GetBlock") return step.attribute;
    if (step.kind == "GetLoops") return step.part(fmt::format("loop{}", at));
    if (step.kind == "Split") return fmt::format("{}_{}", step.subject, at);
    if (step.kind == "Fuse") return step.subject + "_fused";
    if (step.kind == "CacheRead") return step.subject + "_read" + step.attribute;
    return step.kind == "CacheWrite" ? step.subject + "_write" + step.attribute : "";
  }

  void explain_samples(const Instruction& step) {
    const auto explain = [&](const Json& variable, const std::string& meaning) {
      meanings_.try_emplace(plain_text(variable), meaning);
    };
    if (step.kind == "Split") {
      for (const Json& factor : step.inputs) explain(factor, step.part("factor"));
    } else if (step.kind == "Annotate" && step.inputs.size() > 1) {
      std::string key = step.attribute.substr(step.attribute.rfind('.') + 1);
      if (key == "cooperative_fetch") key = "vector_length";
      explain(step.inputs[1], contains(key, "unroll") ? "unroll_step" : step.part(key));
    } else if (step.kind.starts_with("Sample") && !step.outputs.empty() && !step.inputs.empty()) {
      explain(step.outputs[0],
              step.part(step.kind == "SampleComputeLocation" ? "compute_at" : "factor"));
    }
  }

  std::string_view workload_;
  std::map<std::string, std::string> names_;     // of blocks and loops, by variable
  std::map<std::string, std::string> meanings_;  // of sampled values, by variable
  std::set<std::string> blocks_seen_;
};

class TvmLabeller : public DecisionLabeller {
 public:
  DecisionLabels labels_of(const Bundle& bundle, const Task& task,
                           const Candidate& candidate) const override {
    const std::string trace = bundle.read(candidate.files, "trace.json");
    if (!Json::accept(trace)) return {};
    return trace_labels(parse_json(trace), bundle.read(task.files, "workload.py"));
  }
};

const TunerCode<DecisionLabeller, TvmLabeller> kLabeller("tvm");

}  // namespace

DecisionLabels trace_labels(const Json& trace, std::string_view workload) {
  return TraceLabeller(workload).read(trace);
}

}  // namespace tvtriage
