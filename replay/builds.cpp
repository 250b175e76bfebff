#include "replay/builds.h"

#include "base/text.h"
#include "tuners/tvm/rpc/measurement.h"

namespace tvtriage {
namespace {

constexpr double kReferenceSeconds = 900;

Json outcome_of_stage(LocalTvm& tvm, const Deadline& deadline) {
  const Json outcome = tvm.process().receive(deadline);
  if (outcome.contains("error")) throw StepFailed("{}", text_member(outcome, "error"));
  return member(outcome, "program");
}

void as_part_of_reference(LocalTvm& tvm, const std::function<void()>& steps) {
  const std::optional<Failure> failure = failure_in(steps, &tvm.process());
  if (!failure) return;
  const std::vector<std::string_view> lines = split_lines(trim(failure->error));
  throw NotRun("--check has no reference: the unscheduled workload {}",
               lines.empty() ? describe(failure->ending) : "failed: " + clip(lines.back(), 300));
}

Program build_reference(const TvmChoice& choice, const ReplayCase& replay_case,
                        const std::vector<Argument>& arguments, bool widen) {
  LocalTvm compiler(choice, replay_case, {{"mode", "reference"}, {"widen", widen}});
  Program reference;
  as_part_of_reference(compiler, [&] {
    reference = compiler.built(outcome_of_stage(compiler, Deadline(kReferenceSeconds)), {});
  });
  if (Json(reference.arguments) != Json(arguments)) {
    throw NotRun("--check has no reference: the workload takes {}, and the candidate {}",
                 dump_json(reference.arguments), dump_json(arguments));
  }
  return reference;
}

Buffers run_reference(const TvmChoice& choice, const ReplayCase& replay_case,
                      const Program& reference, const Buffers& inputs) {
  LocalTvm runtime(choice, replay_case, {{"mode", "serve"}});
  Buffers outputs;
  as_part_of_reference(runtime, [&] {
    const Deadline deadline(kReferenceSeconds);
    rpc::Client client(runtime.process().channel(), deadline);
    Measurement measurement(reference, client);
    measurement.upload(deadline);
    measurement.load(deadline);
    measurement.allocate(&inputs, deadline);
    measurement.run(deadline);
    outputs = measurement.outputs(deadline);
  });
  return outputs;
}

}  // namespace

std::optional<Program> repeat_stage(LocalTvm& tvm, Step stage, double limit,
                                    const ReplayCase& replay_case, Attempt& attempt, StepLog& log) {
  Json described;
  attempt.failure = failure_in(
      [&] {
        log.run(stage, limit,
                [&](const Deadline& deadline) { described = outcome_of_stage(tvm, deadline); });
      },
      &tvm.process());
  if (described.is_null()) return std::nullopt;
  return tvm.built(described, replay_case.program);
}

void require_checkable(const ReplayCase& replay_case, const Program& program) {
  require_comparable(program.arguments);
  const auto script = replay_case.forms.find("candidate/ir.py");
  if (script != replay_case.forms.end() &&
      (contains(script->second, "layout_rewrite_preproc") ||
       contains(script->second, "auto_scheduler_layout_transform"))) {
    throw NotRun("--check has no reference: the schedule rewrites the layout of its weights");
  }
}

Expectation expectation_of(const TvmChoice& choice, const ReplayCase& replay_case,
                           const Program& program, std::uint64_t seed) {
  constexpr double kMostNotFinite = 0.1;
  const TvmChoice for_cpu{choice.python, "", choice.rebuild, choice.own_capture};
  const std::vector<Argument>& arguments = program.arguments;
  const Program reference = build_reference(for_cpu, replay_case, arguments, false);
  Expectation expected{{seed}};
  expected.outputs =
      run_reference(for_cpu, replay_case, reference, seeded_inputs(arguments, expected.seed));
  if (share_not_finite(arguments, expected.outputs) > kMostNotFinite) {
    expected.seed.positive = true;
    expected.outputs =
        run_reference(for_cpu, replay_case, reference, seeded_inputs(arguments, expected.seed));
    if (share_not_finite(arguments, expected.outputs) > 1 - kMostNotFinite)
      throw NotRun("--check has no reference: the workload's outputs are not finite numbers");
  }
  if (Json(widened(arguments)) == Json(arguments)) return expected;
  try {
    expected.wide_outputs = run_reference(
        for_cpu, replay_case, build_reference(for_cpu, replay_case, widened(arguments), true),
        widened(arguments, seeded_inputs(arguments, expected.seed)));
  } catch (const NotRun&) {
    return expected;  // then a difference is only a possible fault
  }
  return expected;
}

}  // namespace tvtriage
