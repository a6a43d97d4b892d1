#include "optimizer/layout/min_cut.h"

#include <algorithm>

namespace tf2onnx {

int MinCut::AddVertex() {
  edges_from_.emplace_back();
  return static_cast<int>(edges_from_.size()) - 1;
}

void MinCut::AddEdge(int from, int to, int64_t weight) {
  edges_from_[from].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({to, weight});
  edges_from_[to].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({from, 0});
}

std::vector<int> MinCut::Distances(int terminal) const {
  std::vector<int> distances(edges_from_.size(), -1);
  distances[terminal] = 0;
  std::vector<int> queue = {terminal};
  for (size_t next = 0; next < queue.size(); ++next) {
    const int vertex = queue[next];
    for (const int edge : edges_from_[vertex]) {
      const int neighbour = edges_[edge].to;
      const int64_t spare = edges_[terminal == kSource ? edge : edge ^ 1].spare;
      if (spare == 0 || distances[neighbour] >= 0) continue;
      distances[neighbour] = distances[vertex] + 1;
      // The search neither stops at the other terminal nor goes through it. So independent parts
      // of the graph finish in one round, even if their paths differ in length.
      if (neighbour != kSource && neighbour != kSink) queue.push_back(neighbour);
    }
  }
  return distances;
}

void MinCut::SaturateShortestPaths(std::vector<int>& distances) {
  std::vector<size_t> next_edge(edges_from_.size(), 0);
  std::vector<int> path;
  while (true) {
    const int vertex = path.empty() ? kSource : edges_[path.back()].to;
    if (vertex == kSink) {
      int64_t flow = kUncuttable;
      for (const int edge : path) flow = std::min(flow, edges_[edge].spare);
      for (const int edge : path) {
        edges_[edge].spare -= flow;
        edges_[edge ^ 1].spare += flow;
      }
      path.erase(std::ranges::find_if(path, [&](int edge) { return edges_[edge].spare == 0; }),
                 path.end());
    } else if (next_edge[vertex] < edges_from_[vertex].size()) {
      const int edge = edges_from_[vertex][next_edge[vertex]];
      const int to = edges_[edge].to;
      if (edges_[edge].spare > 0 && (to == kSink || distances[to] == distances[vertex] + 1)) {
        path.push_back(edge);
      } else {
        ++next_edge[vertex];
      }
    } else if (path.empty()) {
      return;
    } else {
      distances[vertex] = -1;  // A dead end.
      path.pop_back();
    }
  }
}

std::vector<bool> MinCut::Solve(Prefer prefer) {
  std::vector<int> distances = Distances(kSource);
  for (; distances[kSink] >= 0; distances = Distances(kSource)) SaturateShortestPaths(distances);
  if (prefer == Prefer::kSourceSide) distances = Distances(kSink);
  std::vector<bool> on_source_side;
  on_source_side.reserve(distances.size());
  for (const int distance : distances) {
    on_source_side.push_back((distance >= 0) == (prefer == Prefer::kSinkSide));
  }
  return on_source_side;
}

}  // namespace tf2onnx
