#pragma once

#include <string>
#include <string_view>

// Escapes text so that CommonMark, as GitHub and Discourse render it, shows it literally.
namespace tvtriage::markdown {

// One line of prose.
std::string escaped(std::string_view text);
std::string code(std::string_view text);
std::string code_block(std::string_view text, std::string_view language = "text");
// Prose in which pairs of back-ticks mark code, as in a signature's advice.
std::string with_code(std::string_view text);

}  // namespace tvtriage::markdown
