#include "replay/verify/database.h"

#include "triage/comparison/candidate_summary.h"

namespace tvtriage {

void sort_by_time(Ranking& ranking) {
  // A time of 0 is not known.
  std::stable_sort(
      ranking.entries.begin(), ranking.entries.end(), [](const auto& a, const auto& b) {
        return std::pair(a.seconds == 0, a.seconds) < std::pair(b.seconds == 0, b.seconds);
      });
}

std::vector<Ranking> rankings_of(const Bundle& bundle) {
  const std::int64_t last = bundle.last_number();
  std::map<std::int64_t, Ranking> by_task;
  std::set<std::int64_t> has_wrong_winner;
  for (const auto& [id, task] : bundle.tasks()) {
    if (member(member(task.settings.json(), "check"), "wrong_winner") == true)
      has_wrong_winner.insert(id);
    const Json& database = member(task.settings.json(), "database");
    by_task[id] = {.task = id,
                   .name = task.name.empty() ? fmt::format("task {}", id) : task.name,
                   .earlier_seconds = number_member(database, "earlier_best_seconds", 0),
                   .folder = text_member(database, "folder")};
  }
  for_each_list_entry(bundle, {{1, last}}, [&](const Candidate& each) {
    // The tuner ranked a candidate that was timed, even if `capture --check` then found it wrong.
    const bool was_timed = each.outcome == Outcome::kFailed && !each.run_seconds.empty() &&
                           has_wrong_winner.contains(each.task);
    if ((each.outcome == Outcome::kPassed || was_timed) && by_task.contains(each.task))
      by_task[each.task].entries.push_back(
          {each.number, each.run_seconds.empty() ? 0 : mean(each.run_seconds)});
  });
  std::vector<Ranking> rankings;
  rankings.reserve(by_task.size());
  for (auto& [id, ranking] : by_task) sort_by_time(rankings.emplace_back(std::move(ranking)));
  return rankings;
}

std::vector<Ranking> rankings_to_check_afterwards(const Bundle& bundle) {
  std::vector<Ranking> rankings = rankings_of(bundle);
  std::erase_if(rankings, [&](const Ranking& each) {
    const Tuner* tuner = tuner_of(bundle.task(each.task));
    return tuner != nullptr && tuner->checks_in_run;
  });
  return rankings;
}

}  // namespace tvtriage
