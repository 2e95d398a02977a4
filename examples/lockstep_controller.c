/* Owns the clock, and drives until the rover is half a metre east of its start.
 *
 *   cc -Iinclude examples/lockstep_controller.c -o controller
 *   sim-nodes lockstep & ./controller /dev/shm/sim_nodes_lockstep
 */
#include "sim_nodes_lockstep.h"

#include <stdio.h>

int main(int argc, char **argv) {
  sn_link link;
  for (int tries = 0; argc < 2 || sn_attach(&link, argv[1]) != SN_OK; tries++) {
    if (argc < 2 || tries > 600) {
      fprintf(stderr, "give the path of a block that `sim-nodes lockstep` serves\n");
      return 1;
    }
    usleep(100000);
  }
  const sn_state *state = &link.block->state;
  while (state->pose[0] < 0.5 && state->time < 60) {
    for (int wheel = 0; wheel < 6; wheel++) link.block->command.wheels[wheel] = 0.4;
    int status = sn_exchange(&link, SN_STEP);
    if (status != SN_OK) {
      fprintf(stderr, "%s\n", status == SN_GONE ? "the dynamics has gone" : link.block->message);
      return 1;
    }
  }
  printf("t %.17g x %.17g torque %.17g\n", state->time, state->pose[0], state->torque[5]);
  sn_stop(&link);
  return 0;
}
