/* SPDX-License-Identifier: MIT */
#pragma once

/* Policy decides; it does no I/O and reads no clock, so hours of incidents can be simulated in moments.
 * docs/decisions.md describes its reasoning. */

#include "common/model/decisions.h"
#include "common/model/evidence.h"
#include "common/model/prevention.h"
#include "policy/exemptions.h"
#include "policy/incident_state.h"

typedef struct Policy Policy;

extern const char *const incident_state_names[INCIDENT_STATE_COUNT];

/* The only allocation. Incident ids are drawn from `seed`. The config must outlive its use here. */
Policy *policy_new(const Config *config, uint64_t seed);
void policy_free(Policy *policy);

void policy_step(Policy *policy, const Frame *frame, Decisions *ret);

/* Keeps the holds of unchanged rules and releases the others; NULL releases everything. */
void policy_reconfigure(Policy *policy, const Config *config, const Frame *frame, Decisions *ret);

/* For replay: like a reload, but a changed rule keeps what it has seen. */
void policy_try_config(Policy *policy, const Config *config, const Frame *frame, Decisions *ret);

/* INCIDENTS is small, and is taken before each frame that may open an incident. RATES grows with the cgroups,
 * and is taken after that frame, which it may see again unharmed. */
typedef enum CheckpointPart {
        CHECKPOINT_INCIDENTS,
        CHECKPOINT_RATES
} CheckpointPart;

/* Calls `visit` for regions of the policy's state. They hold no pointers, and their offsets are multiples
 * of 8. */
typedef void (*RegionVisitor)(size_t offset, const void *bytes, size_t size, void *userdata);
void policy_save(const Policy *policy, CheckpointPart part, RegionVisitor visit, void *userdata);

/* Puts any piece of a region into a new policy with the recorded configuration. False if it is out of range.
 */
bool policy_restore(Policy *policy, size_t offset, const void *bytes, size_t size);

IncidentState policy_rule_state(const Policy *policy, unsigned rule);

/* The open incident that the rule has a part in, or NULL. The event lasts until the next call. */
const Event *policy_rule_incident(const Policy *policy, const Frame *frame, unsigned rule);

/* Calls `visit` for each open incident, with the figures of the last frame that found its resource short. */
typedef void (*IncidentVisitor)(const Event *incident, const Evidence *evidence, void *userdata);
void policy_each_incident(const Policy *policy, const Frame *frame, IncidentVisitor visit, void *userdata);

/* 0: not paused. USEC_NEVER: until an operator resumes. */
uint64_t policy_paused_until_usec(const Policy *policy);

/* Whether there is room to note that an operator has released this cgroup. */
bool policy_can_exempt(const Policy *policy, const Frame *frame, Slot slot);

void policy_each_exemption(const Policy *policy, const Frame *frame, ExemptionVisitor visit, void *userdata);

/* For the next daemon: the endings that kill-limit counts, the oldest first. */
typedef void (*KillVisitor)(const char *rule, uint64_t at_usec, void *userdata);
void policy_each_kill(const Policy *policy, KillVisitor visit, void *userdata);

/* Changes whenever an ending is counted, or a cgroup is released. */
uint64_t policy_limits_revision(const Policy *policy);

/* Before the first frame. A rule that is no longer there is passed over. */
void policy_recall_kill(Policy *policy, const char *rule, uint64_t at_usec);
void policy_recall_exemption(Policy *policy, const char *path, uint64_t now_usec, uint64_t left_usec);

/* Calls `visit` for everything in force, told as the action that it amounts to now. */
typedef void (*HoldVisitor)(const Event *hold, void *userdata);
void policy_each_hold(const Policy *policy, const Frame *frame, HoldVisitor visit, void *userdata);

/* Prevention. In observe mode or a pause, the claims are those that it would make. */
typedef void (*StandingVisitor)(const StandingClaim *claim, void *userdata);
void policy_each_standing_claim(const Policy *policy, StandingVisitor visit, void *userdata);

typedef void (*WorkingSetVisitor)(const WorkingSetSize *size, void *userdata);
void policy_each_working_set(const Policy *policy, WorkingSetVisitor visit, void *userdata);
uint64_t policy_given_back_bytes(const Policy *policy);

/* Those that have not been seen saturated too. */
typedef void (*DiskVisitor)(const DiskCapacity *capacity, void *userdata);
void policy_each_disk(const Policy *policy, DiskVisitor visit, void *userdata);

/* Changes whenever a disk or a working set has been measured. */
uint64_t policy_learnt_revision(const Policy *policy);
void policy_recall_disk(Policy *policy, const DiskCapacity *capacity);
