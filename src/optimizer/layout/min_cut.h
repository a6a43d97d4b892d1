#pragma once

#include <cstdint>
#include <vector>

namespace tf2onnx {

// Splits vertices into a source side and a sink side so that the edges from the one to the other
// weigh least, by Dinic's maximum flow.
class MinCut {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;
  static constexpr int64_t kUncuttable = int64_t{1} << 50;

  int AddVertex();
  void AddEdge(int from, int to, int64_t weight);

  // The side that a vertex goes to if both choices weigh the same.
  enum class Prefer { kSourceSide, kSinkSide };
  // For each vertex, whether it is on the source side.
  std::vector<bool> Solve(Prefer prefer);

 private:
  // Edges are stored in pairs: e ^ 1 is the reverse of e.
  struct Edge {
    int to;
    int64_t spare;
  };

  // Each vertex's distance from the source, or to the sink, along edges with spare capacity. It is
  // -1 if there is no such path.
  std::vector<int> Distances(int terminal) const;
  void SaturateShortestPaths(std::vector<int>& distances);

  std::vector<Edge> edges_;
  std::vector<std::vector<int>> edges_from_{2};
};

}  // namespace tf2onnx
