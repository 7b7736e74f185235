#include <bit>

#include "tessella/io/detail/words.hpp"
#include "tessella/problem/detail/checkpoint/format.hpp"

// The migration of results from checkpoints of version 1.
namespace tessella::detail::checkpoint {
namespace {

Int128 whole_from(const std::string& digits) {
  Int128 whole = 0;
  const std::size_t first = digits.starts_with('-') ? 1 : 0;
  if (digits.size() > 38 || digits.find_first_not_of("0123456789", first) != std::string::npos) damaged(digits);
  for (const char digit : digits.substr(first)) whole = 10 * whole + (digit - '0');
  return first == 1 ? -whole : whole;
}

void add_value(const Json& json, Index pass, History& history) {
  if (json.is_string()) return history.add({static_cast<double>(number_from(json))}, pass);
  if (json.contains("whole")) return history.add(Value::of_whole(whole_from(json.at("whole"))), pass);
  Words edges;
  for (const double edge : json.at("edges")) edges.push_back(std::bit_cast<std::uint64_t>(edge));
  const Words counts = json.at("counts");
  if (edges.size() != counts.size() + 1) damaged("a histogram without its edges");
  history.add({0, {}, Histogram{edges, counts}}, pass);
}

}  // namespace

Index read_first_results(const Json& state, Passes& passes, std::vector<Scalar>& results) {
  std::map<Index, Index> numbers;
  for (const auto& entry : state.at("passes").items())
    numbers[number_in<Index>(entry.key()).value_or(0)] = Passes::none;
  for (auto& [serial, number] : numbers) {
    for (const Json& variable : state.at("passes").at(text(serial)))
      number = passes.add(number, variable.at(0), static_cast<double>(number_from(variable.at(1))));
  }
  const auto number_of = [&](const Json& serial) {
    if (!serial.is_null() && !numbers.contains(serial)) damaged("a result without its pass");
    return serial.is_null() ? Passes::none : numbers.at(serial);
  };
  Index outside = Passes::none;
  for (const Json& result : state.at("results")) {
    History& history = results.emplace_back(Scalar{result.at("name")}).history;
    for (const Json& record : result.at("history")) {
      const bool after_loop = record.at(0).is_null() && history.from_loop();
      if (after_loop && outside == Passes::none) outside = passes.add(Passes::none, "", 0);
      add_value(record.at(1), after_loop ? outside : number_of(record.at(0)), history);
    }
  }
  return number_of(state.at("pass"));
}

}  // namespace tessella::detail::checkpoint
