#pragma once

#include "export/private_shapes.h"

// Clusters keep their users' folders under roots of every name, and at every depth.
namespace tvtriage {

// Whether it is a folder such as "students", "CAMPUS" or "s", which holds those of users.
bool groups_users(std::string_view folder);

// Gives the folders of an absolute path that are, or may be, named for a person.
void find_private_folders(std::string_view path,
                          const std::function<void(const PrivateMatch&)>& found);

// The same for a folder that the user is known to work in, and that lies under a root of the
// system's, such as /tmp.
void find_own_folders(std::string_view path, const std::function<void(const PrivateMatch&)>& found);

}  // namespace tvtriage
