// The one way in which matrices move: a window at a time, between the caller's layout and another.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "mpi/layout.hpp"
#include "mpi/team.hpp"

namespace tilemul::internal::mpi {

/// A matrix in its caller's layout, which is its home.
struct Distributed {
  Index rows = 0, columns = 0;
  Layout layout{};
  View local{};
  bool by_rows = false;  // how messages and panels are ordered: the same on every rank, unlike the strides

  Distributed transposed() const { return {columns, rows, layout.transposed(), local.transposed(), !by_rows}; }

  /// A dense matrix in the same order, and as conjugated.
  View panel(Byte* data, Index panel_rows, Index panel_columns, Index element) const {
    return {data, by_rows ? panel_columns * element : element, by_rows ? element : panel_rows * element,
            local.conjugate};
  }
};

/// The same local indices on every rank of a layout, as far as each has them.
struct Window {
  Range rows, columns;
};

void copy(const View& from, const View& to, Index rows, Index columns, Index element);

class Transfer {
 public:
  /// The buffers hold messages: all that this rank has at home of any window, and its own part of one.
  Transfer(const Team& team, Tag tag, Index element, const Distributed& matrix, Byte* home_buffer, Byte* work_buffer);

  /// Starts to bring a window of `work` into `panel`, which is written only by finish(). Copies may be left out.
  void fetch(const Layout& work, const Window& window, const View& panel,
             const std::function<bool(int copy)>& wanted = nullptr);
  /// Starts to bring `panel` home.
  void put_back(const Layout& work, const Window& window, const View& panel);

  bool done();
  void finish();

 private:
  /// Consecutive indices, and where they start at home, in the panel and in a message.
  struct Piece {
    Index home, work, message, size;
  };
  using Position = Index Piece::*;

  /// The indices that one part of a home axis has in common with one of a work axis.
  struct Link {
    std::vector<Piece> pieces;
    Index size = 0;
  };
  using Links = std::map<int, Link>;  // by the other's part

  /// This rank's role in one of the two layouts.
  struct End {
    Position position;
    Byte* buffer;
    Layout layout{};
    Place place{};
    View view{};
    Links rows{}, columns{};
  };

  struct Arrival {
    View from;
    Position position;
    const Link *rows, *columns;
  };

  /// A message that this rank passes on, once it has come.
  struct Relay {
    Messages arrival;
    const Byte* data;
    Index bytes;
    std::vector<int> receivers;
  };

  void link(Layout work, Window window, View panel);
  void start(End& from, End& to, const std::function<bool(int)>& wanted);
  void relay(bool wait);
  void copy(const Arrival& what, const View& to, Position position) const;

  const Team& team_;
  Tag tag_;
  Index element_;
  bool transposed_;
  Distributed matrix_;  // by columns
  End home_, work_;
  const End* destination_ = nullptr;
  std::vector<Arrival> arrivals_;
  std::deque<Relay> relays_;
  Messages messages_;
};

}  // namespace tilemul::internal::mpi
