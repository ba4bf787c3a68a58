/* SPDX-License-Identifier: MIT */
#pragma once

/* On a Kubernetes node, memory runs out sooner: at the kubelet's eviction threshold, and at the limit that it
 * sets on all pods together. */

#include "sense/tree_tables.h"

/* Call it once after each sample of the host's headroom. */
void pod_headroom_apply(const Tree *tree, Host *host);
