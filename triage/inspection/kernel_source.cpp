// kernels_in: finds each kernel of a source file, and the shared memory that belongs to it.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "triage/inspection/shared_variables.h"

namespace tvtriage {
namespace {

bool has(Tokens tokens, std::string_view word) {
  return std::find(tokens.begin(), tokens.end(), word) != tokens.end();
}

bool starts_kernel(Tokens tokens, std::size_t at) {
  const std::string_view next = at + 1 < tokens.size() ? tokens[at + 1] : "";
  return tokens[at] == "__global__" || tokens[at] == "__kernel" ||
         (tokens[at] == "kernel" && next == "void") || (tokens[at] == "@" && next == "compute");
}

Language language_of(Tokens tokens) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (!starts_kernel(tokens, at)) continue;
    if (tokens[at] == "__global__") return Language::kCuda;
    if (tokens[at] == "@") return Language::kWgsl;
    const bool is_metal =
        tokens[at] == "kernel" &&
        (has(tokens, "metal") || has(tokens, "threadgroup") || has(tokens, "device"));
    return is_metal ? Language::kMetal : Language::kOpenCl;
  }
  return Language::kUnknown;
}

// What stands in the brackets after `word`.
Tokens arguments_of(Tokens head, std::string_view word) {
  const std::size_t open = std::find(head.begin(), head.end(), word) - head.begin() + 1;
  if (open >= head.size() || head[open] != "(") return {};
  return head.subspan(open + 1, closing(head, open) - open - 1);
}

Amount declared_threads(Tokens head) {
  // Code generators set the bound to the size of the block.
  if (const Tokens bounds = arguments_of(head, "__launch_bounds__"); !bounds.empty()) {
    return constant_product({bounds.begin(), std::find(bounds.begin(), bounds.end(), ",")});
  }
  const Tokens sizes =
      arguments_of(head, has(head, "workgroup_size") ? "workgroup_size" : "reqd_work_group_size");
  std::vector<std::string_view> product(sizes.begin(), sizes.end());
  std::replace(product.begin(), product.end(), std::string_view(","), std::string_view("*"));
  return constant_product(product);
}

// The word before the first bracket that is not an attribute's.
std::string_view name_in(Tokens head) {
  for (std::size_t at = 2; at < head.size(); ++at) {
    if (head[at] != "(") continue;
    const std::string_view word = head[at - 1];
    if (head[at - 2] != "@" && !(word.starts_with("__") && word.ends_with("__"))) return word;
    at = closing(head, at);
  }
  return "";
}

std::vector<SharedVariable> declared_in(Tokens tokens, Language language) {
  std::vector<SharedVariable> variables;
  for (auto start = tokens.begin(); start != tokens.end();) {
    const auto end = std::find_if(start, tokens.end(), [](std::string_view token) {
      return token == ";" || token == "{" || token == "}";
    });
    for (const SharedVariable& variable : shared_variables({start, end}, language))
      variables.push_back(variable);
    start = end == tokens.end() ? end : end + 1;
  }
  return variables;
}

bool has_macro_for_shared_memory(std::string_view source) {
  for (std::size_t at = 0; (at = source.find("#define ", at)) != std::string_view::npos;) {
    const std::string_view line = source.substr(at + 1, source.find('\n', at) - at - 1);
    const std::vector<std::string_view> words = tokens_of(line);
    const bool names_it =
        has(words, "__shared__") || has(words, "__local") || has(words, "threadgroup");
    if (names_it) return true;
    at += line.size();
  }
  return false;
}

class SourceReader {
 public:
  explicit SourceReader(Tokens tokens) : tokens_(tokens), language_(language_of(tokens)) {}

  std::vector<Kernel> read() {
    std::size_t outside = 0;
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (!starts_kernel(tokens_, at)) continue;
      std::size_t start = at;
      while (start > outside && !contains(";{}", tokens_[start - 1])) --start;
      while (at < tokens_.size() && tokens_[at] != "{" && tokens_[at] != ";") ++at;
      if (at == tokens_.size() || tokens_[at] == ";") continue;
      add_outer_variables(tokens_.subspan(outside, start - outside));
      const std::size_t end = closing(tokens_, at);
      add_kernel(tokens_.subspan(start, at - start), tokens_.subspan(at + 1, end - at - 1),
                 end < tokens_.size());
      outside = std::min(end + 1, tokens_.size());
      at = end;
    }
    add_outer_variables(tokens_.subspan(outside));
    // Shared variables that no kernel names belong to a helper function. Any kernel may call that,
    // so every size is unknown.
    for (Kernel& kernel : kernels_) {
      if (!unclaimed_.empty()) kernel.static_shared_bytes.reset();
    }
    return std::move(kernels_);
  }

 private:
  void add_outer_variables(Tokens tokens) {
    for (const SharedVariable& variable : declared_in(tokens, language_)) {
      outer_[variable.name] = variable;
      // Generated WGSL has a module for each kernel, so there the next kernel is the owner.
      if (language_ == Language::kWgsl) pending_.push_back(variable);
      if (language_ != Language::kWgsl && !variable.is_dynamic) unclaimed_.insert(variable.name);
    }
  }

  void add_kernel(Tokens head, Tokens body, bool is_whole) {
    std::vector<SharedVariable> variables = declared_in(body, language_);
    for (const SharedVariable& variable : std::exchange(pending_, {}))
      variables.push_back(variable);
    std::set<std::string_view> counted;
    for (SharedVariable& variable : variables) {
      // A name that is declared twice may stand in two branches of an #if.
      if (!counted.insert(variable.name).second) variable.bytes.reset();
    }
    for (const std::string_view token : outer_.empty() ? Tokens() : body) {
      if (!outer_.contains(token) || !counted.insert(token).second) continue;
      variables.push_back(outer_[token]);
      unclaimed_.erase(token);
    }
    const bool is_dynamic = has(head, "__local") || has(head, "threadgroup") ||
                            std::any_of(variables.begin(), variables.end(),
                                        [](const SharedVariable& each) { return each.is_dynamic; });
    if (name_in(head).empty()) return;
    kernels_.push_back({std::string(name_in(head)),
                        language_,
                        is_whole ? bytes_together(variables) : std::nullopt,
                        is_dynamic || !is_whole ? std::nullopt : Amount(0),
                        declared_threads(head),
                        {},
                        is_dynamic || !is_whole});
  }

  Tokens tokens_;
  Language language_;
  std::map<std::string_view, SharedVariable> outer_;  // declared outside any kernel
  std::vector<SharedVariable> pending_;
  std::set<std::string_view> unclaimed_;
  std::vector<Kernel> kernels_;
};

}  // namespace

std::vector<Kernel> kernels_in(std::string_view source) {
  const std::vector<std::string_view> tokens = tokens_of(source);
  std::vector<Kernel> kernels = SourceReader(tokens).read();
  if (!kernels.empty() && has_macro_for_shared_memory(source)) {
    for (Kernel& kernel : kernels) kernel.static_shared_bytes.reset();
  }
  return kernels;
}

}  // namespace tvtriage
