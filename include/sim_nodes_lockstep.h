/* A controller's side of the sim_nodes lock-step link, for Linux. See docs/lockstep.md.
 * Include this header first, or compile with -D_GNU_SOURCE.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef SIM_NODES_LOCKSTEP_H
#define SIM_NODES_LOCKSTEP_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The arrays have room for any rover. The block's wheel_count and joint_count say how much is used. */
enum { SN_VERSION = 2, SN_WHEELS = 16, SN_JOINTS = 96 };
enum { SN_MAGIC = 0x534C4E53 };
enum { SN_CONTROLLER = 0, SN_DYNAMICS = 1 };
enum { SN_STEP = 1, SN_RESET = 2, SN_STOP = 3 };
enum { SN_GONE = -1, SN_OK = 0, SN_REJECTED = 1, SN_FAILED = 2 };

/* Wheels run from front to rear, with left before right. Pairs run left, right. */
typedef struct {
  uint32_t run, reserved;
  uint32_t clutches[2]; /* 1 closes */
  double wheels[SN_WHEELS]; /* rad/s forward; 0 brakes */
  double steering[SN_WHEELS], adjusters[2], mast[2]; /* rad */
  double joints[SN_JOINTS]; /* positions of the other motors, in the order of joint_names */
} sn_command;

typedef struct {
  double time, energy;
  double pose[6];     /* x y z roll pitch yaw */
  double twist[6];    /* in the body's axes */
  double odometry[3]; /* x y yaw */
  double joint_position[SN_JOINTS], joint_velocity[SN_JOINTS];
  double slip[SN_WHEELS], sinkage[SN_WHEELS], load[SN_WHEELS], torque[SN_WHEELS];
} sn_state;

typedef struct {
  uint32_t magic, version, token, status, attached, reserved;
  double period;
  char message[224];
  sn_command command;
  sn_state state;
  uint32_t wheel_count, joint_count;
  char wheel_names[SN_WHEELS][64], joint_names[SN_JOINTS][64];
  uint8_t by_torque[SN_JOINTS]; /* 1 gives that joint its torque, in place of its command */
  double torques[SN_JOINTS];    /* N m or N, in the order of joint_names */
} sn_block;

typedef struct {
  int fd;
  sn_block *block;
} sn_link;

static inline int sn_lock_(int fd, int action, int byte) {
  struct flock lock;
  memset(&lock, 0, sizeof lock);
  lock.l_type = F_WRLCK;
  lock.l_start = byte;
  lock.l_len = 1;
  return fcntl(fd, action, &lock) ? -1 : lock.l_type;
}

static inline int sn_dynamics_lives(const sn_link *link) {
  return sn_lock_(link->fd, F_OFD_GETLK, SN_DYNAMICS) == F_WRLCK;
}

/* Returns SN_OK, or SN_GONE if no dynamics of this version is ready at `path`: try again. */
static inline int sn_attach(sn_link *link, const char *path) {
  struct stat file;
  link->fd = open(path, O_RDWR | O_CLOEXEC);
  if (link->fd < 0) return SN_GONE;
  if (!fstat(link->fd, &file) && file.st_size >= (off_t)sizeof(sn_block) &&
      sn_dynamics_lives(link) && sn_lock_(link->fd, F_OFD_SETLK, SN_CONTROLLER) >= 0) {
    void *map = mmap(0, sizeof(sn_block), PROT_READ | PROT_WRITE, MAP_SHARED, link->fd, 0);
    if (map != MAP_FAILED) {
      link->block = (sn_block *)map;
      if (__atomic_load_n(&link->block->magic, __ATOMIC_ACQUIRE) == SN_MAGIC &&
          link->block->version == SN_VERSION) {
        link->block->attached = 1;
        return SN_OK;
      }
      munmap(map, sizeof(sn_block));
    }
  }
  close(link->fd);
  return SN_GONE;
}

/* Hands over block->command with SN_STEP or SN_RESET, and waits for block->state.
 * Unless it returns SN_OK or SN_GONE, block->message has the reason. */
static inline int sn_exchange(sn_link *link, uint32_t run) {
  link->block->command.run = run;
  __atomic_store_n(&link->block->token, SN_DYNAMICS, __ATOMIC_RELEASE);
  while (__atomic_load_n(&link->block->token, __ATOMIC_ACQUIRE) != SN_CONTROLLER) {
    if (!sn_dynamics_lives(link)) return SN_GONE;
    usleep(20);
  }
  return (int)link->block->status;
}

/* Ends the dynamics and lets go of the block. */
static inline void sn_stop(sn_link *link) {
  link->block->command.run = SN_STOP;
  __atomic_store_n(&link->block->token, SN_DYNAMICS, __ATOMIC_RELEASE);
  munmap(link->block, sizeof(sn_block));
  close(link->fd);
}

#endif
