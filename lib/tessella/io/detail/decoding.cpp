#include "tessella/io/detail/decoding.hpp"

#include <algorithm>
#include <span>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

namespace tessella::detail {
namespace {

Type decoded_type(Type stored, const Decoding& rule) {
  if (!rule.rescales() && !rule.has_gaps()) return stored;
  if (stored == Type::uint16 && rule.scale == 1 && rule.offset == -32768 && !rule.has_gaps()) return Type::int16;
  const auto is_single = [](double number) { return static_cast<float>(number) == number; };
  const bool single = exact_carrier(stored) == Type::float32 && is_single(rule.scale) && is_single(rule.offset) &&
                      std::abs(rule.offset) <= 0x1p20 * std::abs(rule.scale);
  return single ? Type::float32 : Type::float64;
}

/// The marks as the cells hold them, without those that no cell can equal.
std::vector<long double> stored_gaps(const std::vector<long double>& marks, Type stored) {
  std::vector<long double> gaps;
  for (long double mark : marks) {
    // The ends of float32's range are often written with too few digits, or rounded past them.
    constexpr long double largest = std::numeric_limits<float>::max();
    if (stored == Type::float32 && std::abs(std::abs(mark) / largest - 1) < 1e-5)
      gaps.push_back(std::copysign(largest, mark));
    if (!is_nan(mark) && stored != Type::boolean && fits(stored, mark)) gaps.push_back(stored_value(stored, mark));
  }
  return gaps;
}

template <class From, class To>
void decode_cells(std::span<const From> cells, const Decoding& rule, To* values) {
  std::transform(cells.begin(), cells.end(), values,
                 [&](From cell) { return static_cast<To>(rule.scale * static_cast<double>(cell) + rule.offset); });
  if constexpr (std::is_floating_point_v<To>) {
    for (std::size_t i = 0; i < cells.size() && rule.valid != Decoding{}.valid; ++i) {
      if (const auto cell = static_cast<double>(cells[i]); cell < rule.valid[0] || cell > rule.valid[1])
        values[i] = not_a_number<To>;
    }
    for (const long double mark : rule.gaps) {
      const auto gap = static_cast<From>(mark);
      for (std::size_t i = 0; i < cells.size(); ++i) values[i] = cells[i] == gap ? not_a_number<To> : values[i];
    }
  }
}

template <class T>
std::optional<long double> first_misfit(std::span<const T> cells, Type type) {
  // Most cells pass this quick test.
  const double limit = is_float(type) ? std::numeric_limits<float>::max() : 0x1p52;
  const double low = type == Type::boolean ? -limit : std::max<double>(stored_value(type, -limit), -limit);
  const double high = type == Type::boolean ? limit : std::min<double>(stored_value(type, limit), limit);
  const bool whole = !is_float(type) && type != Type::boolean;
  for (const T cell : cells) {
    const auto value = static_cast<double>(cell);
    if (value >= low && value <= high && (!whole || static_cast<double>(static_cast<Index>(value)) == value)) continue;
    if (!fits(type, cell)) return cell;
  }
  return std::nullopt;
}

class DecodingReader final : public Reader {
 public:
  DecodingReader(std::unique_ptr<Reader> stored, Type type, Type declared)
      : Reader(*stored), stored_(std::move(stored)), declared_(declared) {
    info.type = type;
  }

  void read(Transfer& to) override {
    to.decode = [this](const Array& piece) { return checked(decode(piece)); };
    stored_->read(to);
    to.decode = nullptr;
  }

 private:
  Array decode(Array piece) {
    if (!decoding.rescales() && !decoding.has_gaps()) return piece;
    values_.resize(piece.box.size() * size_of(info.type));
    visit_type(piece.type, [&]<class From>(From) {
      const std::span cells(static_cast<const From*>(piece.data), piece.box.size());
      const auto into = [&]<class To>(To) { decode_cells(cells, decoding, reinterpret_cast<To*>(values_.data())); };
      info.type == Type::int16 ? into(std::int16_t{}) : visit_real(info.type, into);
    });
    piece.type = info.type;
    return piece.with_data(values_.data());
  }

  Array checked(const Array& piece) const {
    if (always_fits(piece.type, declared_)) return piece;
    const auto misfit = visit_type(piece.type, [&]<class T>(T) {
      return first_misfit(std::span(static_cast<const T*>(piece.data), piece.box.size()), declared_);
    });
    if (!misfit) return piece;
    fail("has the value ", *misfit, ", which does not fit the type ", type_name(declared_),
         "; in a problem, leave out 'type'",
         decoding.rescales() || decoding.has_gaps() ? ", or take the stored numbers with 'calibration: raw'"
                                                    : ", and convert it in an update if need be");
  }

  std::unique_ptr<Reader> stored_;
  Type declared_;
  std::vector<std::byte> values_;
};

}  // namespace

bool fits(Type type, long double value) {
  if (type == Type::boolean) return !is_nan(value);
  const long double stored = stored_value(type, value);
  return is_float(type) ? std::isinf(stored) == std::isinf(value) : stored == value;
}

bool always_fits(Type from, Type to) {
  if (from == to || to == Type::float64 || from == Type::boolean) return true;
  if (is_float(from)) return false;
  return to == Type::boolean ||
         (fits(to, stored_value(from, lowest<double>)) && fits(to, stored_value(from, highest<double>)));
}

std::unique_ptr<Reader> decoded(std::unique_ptr<Reader> stored, const std::optional<Type>& declared) {
  Decoding& rule = stored->decoding;
  if (!std::isfinite(rule.scale) || !std::isfinite(rule.offset))
    fail("has a scale or an offset that is not finite; 'calibration: raw' takes the stored numbers");
  rule.gaps = stored_gaps(rule.gaps, stored->info.type);
  for (double& limit : rule.valid)
    limit = stored->info.type == Type::float32 ? static_cast<double>(stored_value(Type::float32, limit)) : limit;
  Type type = decoded_type(stored->info.type, rule);
  if (!rule.rescales() && !rule.has_gaps() && always_fits(type, declared.value_or(type))) return stored;
  if (rule.rescales() && declared == Type::float64) type = Type::float64;
  return std::make_unique<DecodingReader>(std::move(stored), type, declared.value_or(type));
}

}  // namespace tessella::detail
