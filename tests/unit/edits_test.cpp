#include "base/edits.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace tvtriage {
namespace {

TEST(Edits, CountsRemovalsAndInsertions) {
  EXPECT_EQ(edit_distance("board", "board"), 0);
  EXPECT_EQ(edit_distance("board", "baord"), 2);
  EXPECT_EQ(edit_distance("", "pi"), 2);
  EXPECT_EQ(edit_distance("rasp4b", "rasp"), 2);
}

TEST(Edits, ChangesShareAHunkOnlyIfTheirContextsTouch) {
  const auto hunks = [](std::string_view first, std::string_view second) {
    return unified_hunks(split_lines(first), split_lines(second));
  };
  EXPECT_EQ(hunks("a\nb\n", "a\nb\n"), "");
  EXPECT_EQ(hunks("", "a\n"), "@@ -0,0 +1,1 @@\n+a\n");
  EXPECT_EQ(hunks("a\n1\n2\n3\n4\n5\n6\nb\n", "A\n1\n2\n3\n4\n5\n6\n"),
            "@@ -1,8 +1,7 @@\n-a\n+A\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n");
  EXPECT_EQ(hunks("a\n1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\n4\n5\n6\n7\nb\n"),
            "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,3 +5,4 @@\n 5\n 6\n 7\n+b\n");
}

}  // namespace
}  // namespace tvtriage
