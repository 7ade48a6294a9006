#include "offload/perft/leaf.h"

#include "offload/perft/kernels.h"

void count_two_plies(const Device *device, const Board *parents, const TreeEdge *edges,
                     uint32_t count, uint32_t *leaves, bool by_edge, uint32_t *taken) {
  TIMED_KERNEL(device);
  const int teams = device_teams(device, count < MAX_LEAF_TEAMS * BLOCK_ITEMS ? block_count(count)
                                                                              : MAX_LEAF_TEAMS);
#pragma omp target teams distribute LARGE_LAUNCH(device, teams)                                    \
    is_device_ptr(parents, edges, leaves, taken)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(LeafShared, shared)
#pragma omp parallel num_threads(WHOLE_TEAM)
    count_blocks(parents, edges, count, leaves, by_edge, taken, &shared);
  }
}
