#pragma once

#include <filesystem>
#include <string>

// What a program that writes files needs at its start and its end. The library does none of it unasked.
namespace tessella {

/// Removes the hidden drafts of the files that are being written. It is for the handler of a signal that ends the
/// process, and safe there on the thread that writes the files.
void remove_unfinished_files();

/// Keeps HDF5 from closing its files at exit, where it may crash on one that a full disk has broken. Call it before
/// any use of HDF5, and only if the program closes its own HDF5 files.
void skip_hdf5_exit_handler();

/// The path with the home folder for a leading ~. Throws an Error if that needs HOME, and it is not set.
std::filesystem::path expand_home(const std::string& path);

}  // namespace tessella
