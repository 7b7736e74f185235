#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/problem/detail/setup.hpp"

// A host program's own kind of step.
namespace tessella {

/// A field that a step reads, if `T` is const, or writes.
template <class T, int Rank>
class FieldHandle {
  friend class StepSetup;
  friend class StepCall;
  explicit FieldHandle(int place) : place_(place) {}
  int place_;
};

class ResultHandle {
  friend class StepSetup;
  friend class StepCall;
  explicit ResultHandle(int number) : number_(number) {}
  int number_;
};

/// Reads a step's keys. Each function takes a key's name, and refuses a wrong value with its place in the file.
class StepSetup {
 public:
  explicit StepSetup(detail::Setup& setup) : setup_(setup) {}

  bool has(const std::string& key) const { return setup_.keys.find(key) != nullptr; }
  std::string word(const std::string& key) const { return setup_.keys.at(key).scalar("a word"); }
  /// A formula of parameters and loop variables.
  double number(const std::string& key) { return static_cast<double>(setup_.fixed_number(setup_.keys.at(key))); }
  [[noreturn]] void refuse(const std::string& key, const std::string& why) const { setup_.keys.at(key).fail(why); }

  /// The field that the key names, which must have this type and rank.
  template <class T, int Rank>
  FieldHandle<const T, Rank> input(const std::string& key) {
    const detail::FieldInfo info = inputs_.emplace_back(setup_.input(key.c_str()));
    if (constexpr detail::Type type = detail::type_of<std::remove_const_t<T>>();
        info.type != type || info.grid.rank != Rank) {
      refuse(key, detail::text("this step needs ", type_name(type), " of rank ", Rank, ", but '", word(key), "' is ",
                               info.text()));
    }
    return FieldHandle<const T, Rank>(static_cast<int>(inputs_.size()) - 1);
  }

  /// The field to make or replace, on the grid of `like`. Its memory is never an input's; the step sets every cell.
  template <class T, class Other, int Rank>
  FieldHandle<T, Rank> output(const std::string& key, FieldHandle<const Other, Rank> like) {
    static_assert(detail::is_cell_type<T> && !std::is_const_v<T>,
                  "tessella: an output's cells must be bool, an integer, float or double");
    return FieldHandle<T, Rank>(setup_.write(setup_.keys.at(key), inputs_[like.place_].as(detail::type_of<T>())));
  }

  ResultHandle result(const std::string& key) { return ResultHandle(setup_.result(setup_.keys.at(key))); }

 private:
  detail::Setup& setup_;
  std::vector<detail::FieldInfo> inputs_;
};

/// One run of a step.
class StepCall {
 public:
  StepCall(const detail::StepArguments& arguments, const detail::Space& space) : arguments_(arguments), space_(space) {}

  /// A field's cells, for this call only: buffers are swapped between steps. `exec` is the instance that the problem
  /// runs on.
  template <class Exec, class T, int Rank>
  auto view(const Exec& exec, FieldHandle<T, Rank> field) const {
    if (detail::runs_on_host<Exec> == space_.on_device())
      detail::fail("the problem runs on ", space_.name(), ", but this step asks for its fields on ", exec.name());
    const detail::Array& array = (std::is_const_v<T> ? arguments_.in : arguments_.out)[field.place_];
    Kokkos::LayoutStride layout;
    for (int axis = 0; axis < Rank; ++axis) {
      layout.dimension[axis] = array.box.extent(3 - Rank + axis);
      layout.stride[axis] = array.stride[3 - Rank + axis];
    }
    using Data = std::conditional_t<Rank == 1, T*, std::conditional_t<Rank == 2, T**, T***>>;
    return Kokkos::View<Data, Kokkos::LayoutStride, typename Exec::memory_space,
                        Kokkos::MemoryTraits<Kokkos::Unmanaged>>(static_cast<T*>(array.data), layout);
  }

  /// The field's index of that View's first cell, which is not 0 where other ranks hold the cells before.
  template <class T, int Rank>
  Indices<Rank> first_cell(FieldHandle<T, Rank> field) const {
    const detail::Array& array = (std::is_const_v<T> ? arguments_.in : arguments_.out)[field.place_];
    Indices<Rank> first{};
    for (int axis = 0; axis < Rank; ++axis) first[axis] = array.box.begin[3 - Rank + axis];
    return first;
  }

  void set(ResultHandle result, double value) const { arguments_.state.set_result(result.number_, {value}); }

 private:
  const detail::StepArguments& arguments_;
  const detail::Space& space_;
};

struct StepKey {
  std::string name;
  std::string help;
  bool required = true;
};

using StepWork = std::function<void(const StepCall&)>;

struct StepKind {
  std::string name;
  std::string summary;
  std::vector<StepKey> keys;
  /// Reads the keys and returns the work. It is also called to validate, so it must run nothing itself.
  std::function<StepWork(StepSetup&)> plan;
  /// Whether it is right on many ranks, where each sees only its share of a field, which may be empty, and all must
  /// set the same results.
  bool on_shares = false;
};

}  // namespace tessella
