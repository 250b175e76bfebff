#include "triage/matching/signature_set.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/hashing.h"
#include "base/scanning.h"
#include "base/text.h"
#include "bundle/tuner_base.h"

namespace tvtriage {
namespace {

std::set<fs::path> signature_files(const fs::path& folder) {
  std::error_code failed;
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failed)) {
    const fs::path& path = entry.path();
    if (path.extension() == ".toml" && !path.filename().native().starts_with('.')) {
      paths.insert(path);
    }
  }
  if (failed) throw Error("{}: {}", folder.native(), failed.message());
  if (paths.empty()) throw Error("{}: the folder has no *.toml signature", folder.native());
  return paths;
}

// A user's signature that replaces a built-in one keeps what the C++ rules rely on: its proofs, its
// advice for situations and, unless overridden, its traits.
void inherit_from_builtin(Signature& own, const Signature& builtin) {
  if (!own.traits) own.traits = builtin.traits;
  own.proofs.insert(own.proofs.end(), builtin.proofs.begin(), builtin.proofs.end());
  std::copy_if(builtin.advice_cases.begin(), builtin.advice_cases.end(),
               std::back_inserter(own.advice_cases),
               [](const AdviceCase& each) { return !each.situations.empty(); });
}

// Blanks `examples` and `near_misses`. Built-in files put each list on one line, or end it with a
// line that is just "]".
std::string without_examples(std::string_view text) {
  std::string kept;
  bool in_list = false;
  for (const std::string_view line : split_lines(text)) {
    const bool opens = starts_with_any(line, {"examples = [", "near_misses = ["});
    if (!opens && !in_list) kept += line;
    kept += '\n';
    in_list = opens ? line.ends_with('[') : in_list && line != "]";
  }
  return kept;
}

// Later clues and patterns win, and a tuner's errors also hold those of its base.
std::vector<std::reference_wrapper<const Tuner>> bases_first() {
  std::vector<std::reference_wrapper<const Tuner>> ordered(tuners().begin(), tuners().end());
  std::stable_partition(ordered.begin(), ordered.end(),
                        [](const Tuner& each) { return base_of(&each) == nullptr; });
  return ordered;
}

class SignatureLoader {
 public:
  // `path` is within a signatures folder; `name` is for messages.
  void add(std::string_view path, const std::string& name, std::string_view text,
           const Tuner* owner, Builtin reading) {
    set_.hash = combined_hash(set_.hash, text);
    const SignatureFile file(
        reading == Builtin::kWithoutExamples ? without_examples(text) : std::string(text), name,
        owner, reading == Builtin::kChecked ? Regexes::kChecked : Regexes::kTrusted);
    if (path == "general/advice.toml") {
      for (AdviceCase& each : file.general_advice()) set_.general_advice.push_back(std::move(each));
    } else if (path == "general/terms.toml") {
      for (AdviceCase& each : file.terms()) set_.vocabulary->terms.push_back(std::move(each));
    } else if (path == "general/clues.toml") {
      // A tuner's come first, since they are more specific.
      std::vector<ContextClue>& known = set_.vocabulary->clues;
      const std::vector<ContextClue> added = file.clues();
      known.insert(known.begin(), added.begin(), added.end());
    } else if (!file.extends().empty()) {
      extensions_.push_back(file);
    } else {
      Signature cause = file.define();
      const auto [first, is_new] = file_of_id_.emplace(cause.id, name);
      if (!is_new)
        throw Error("{}:{}: '{}' is also the id in {}", name, cause.id_line, cause.id,
                    first->second);
      defined_.push_back(std::move(cause));
    }
  }

  // Applies the files added since the last call. The user's causes replace earlier ones.
  void apply(bool are_users) {
    for (Signature& cause : defined_) {
      cause.is_own = are_users;
      if (const Signature* builtin = find(cause.id)) inherit_from_builtin(cause, *builtin);
      std::erase_if(set_.causes, [&](const Signature& other) { return other.id == cause.id; });
    }
    if (!are_users)
      std::sort(defined_.begin(), defined_.end(), [](auto& a, auto& b) { return a.id < b.id; });
    set_.causes.insert(set_.causes.begin(), std::make_move_iterator(defined_.begin()),
                       std::make_move_iterator(defined_.end()));
    for (const SignatureFile& file : extensions_) file.extend(find(file.extends()));
    defined_.clear();
    extensions_.clear();
    file_of_id_.clear();
  }

  SignatureSet take() {
    for (Signature& cause : set_.causes) {
      cause.vocabulary = set_.vocabulary;
      for (const std::string& id : cause.explains) {
        if (const Signature* symptom = find(id))
          cause.explained_traits |= symptom->traits.value_or(Traits());
      }
    }
    return std::move(set_);
  }

 private:
  Signature* find(std::string_view id) {
    const auto found = std::find_if(set_.causes.begin(), set_.causes.end(),
                                    [&](const Signature& each) { return each.id == id; });
    return found == set_.causes.end() ? nullptr : &*found;
  }

  SignatureSet set_;
  std::vector<Signature> defined_;
  std::vector<SignatureFile> extensions_;
  std::map<std::string, std::string> file_of_id_;
};

}  // namespace

SignatureSet read_signatures(const std::vector<std::string>& folders, Builtin builtin) {
  SignatureLoader loader;
  for (const auto& [name, text] : builtin_signatures())
    loader.add(name, fmt::format("signatures/{}", name), text, nullptr, builtin);
  for (const Tuner& tuner : bases_first()) {
    for (const auto& [name, text] : tuner.files) {
      if (std::string_view path = name; skip(path, "signatures/") && path.ends_with(".toml"))
        loader.add(path, tuner.folder / name, text, &tuner,
                   tuner.is_builtin ? builtin : Builtin::kChecked);
    }
  }
  loader.apply(false);
  for (const std::string& folder : folders) {
    for (const fs::path& path : signature_files(folder))
      loader.add(path.filename().native(), path, read_file(path, kMiB), nullptr, Builtin::kChecked);
  }
  loader.apply(true);
  return loader.take();
}

}  // namespace tvtriage
