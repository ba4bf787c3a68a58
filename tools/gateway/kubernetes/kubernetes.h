/* SPDX-License-Identifier: MIT */
#pragma once

/* What the gateway does in a cluster. `cluster` is what cluster_of() returns; with NULL, orders are refused.
 */

#include <jansson.h>
#include <stdbool.h>

/* The settings with the in-cluster defaults filled in, or NULL if there is no API server to ask. */
json_t *cluster_of(json_t *settings);

void evict_pod(json_t *cluster, json_t *order);
void events_post(json_t *cluster, json_t *message);

/* Call these again and again: they try anew what has failed. */
void pods_watch(json_t *cluster);
void taints_reconcile(json_t *cluster, json_t *actions, const json_t *holds);

/* Answers once the node has the taints that were last reconciled to. */
void taints_confirm(json_t *cluster, json_t *order);

bool taints_are_changing(void);
