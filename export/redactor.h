#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "bundle/records.h"
#include "export/private_shapes.h"

namespace re2 {
class RE2;
}

namespace tvtriage {

// Whether a record's key is text from the run, such as a path. Those that we define are plain
// words.
bool is_free_key(std::string_view key);

// For each of `Redactor::ordinary_words`.
std::string note_on_ordinary_word(std::string_view word);

// Replaces each private value by a stand-in, the same one everywhere. A value recognised in one
// place is replaced in all, so `collect` all text before calling `clean` on any.
class Redactor {
 public:
  struct Replacement {
    PrivateKind kind;
    std::string value;
    std::string stand_in;  // assigned when it is first replaced
  };

  // `patterns` are the user's. Throws Error if one is no regular expression.
  explicit Redactor(const std::vector<std::string>& patterns);

  // From a run's environment, or `describe_host`.
  void collect_host(const Json& host);
  void collect(std::string_view text);
  void collect_record(const Json& record);
  // Notes the words of some code. A private name that is also one of them is replaced only in the
  // contexts where it was recognised, so that the code stays valid.
  void collect_code(std::string_view code);

  std::string clean(std::string_view text);
  Json clean_record(Json record);
  // The known private values in `text`, even inside longer words. For the strings of a binary.
  std::vector<Replacement> found_in(std::string_view text);

  // The replacements that were made, in order of first use.
  std::vector<Replacement> replacements() const;
  // The private names that are also ordinary words, and so were replaced only in some contexts.
  std::vector<std::string> ordinary_words() const;

 private:
  struct Value : Replacement {
    std::set<std::string> contexts;
    bool is_ordinary = false;
    bool is_own_user = false;  // of the run, or of this machine
  };
  // A text to search for. The private value is the part of it that begins at `start`.
  struct Literal {
    Value* value = nullptr;
    std::size_t start = 0;
    std::size_t size = 0;
    bool only_in_paths = false;
  };

  void add(PrivateKind kind, std::string_view value, std::string_view context = "");
  void add_host(std::string_view name, std::string_view context = "");
  void collect_vocabulary(std::string_view code);
  void collect_member(const std::string& key, const Json& value);
  bool is_ordinary(const std::string& folded, PrivateKind kind) const;
  void index();
  void add_literal(std::string_view text, Value& value, bool only_in_paths = false);
  void index_contexts(Value& value);
  static bool stands_alone(const Literal& literal, std::string_view text, std::size_t start,
                           bool at_edges);
  const Literal* literal_at(std::string_view text, std::size_t start, bool at_edges) const;
  const std::string& stand_in_for(Value& value);
  void clean_member(const std::string& key, Json& value);

  std::vector<std::shared_ptr<re2::RE2>> patterns_;
  std::map<std::string, Value> values_;  // by their lower case
  std::unordered_set<std::string> vocabulary_;
  std::set<std::string> code_names_;  // of targets and kernels, which a stand-in would break
  std::unordered_set<std::size_t> collected_;
  std::vector<const Value*> used_;
  std::map<PrivateKind, int> counts_;
  // A trie of the literals in lower case: a node's number and a byte lead to the next node.
  bool is_indexed_ = false;
  std::unordered_map<std::uint64_t, std::uint32_t> edges_;
  std::vector<Literal> nodes_;
};

}  // namespace tvtriage
