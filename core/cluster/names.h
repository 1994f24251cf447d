/* Labels, annotations, taints and objects whose names are shared with Kubernetes and Cluster Autoscaler. */
#pragma once

#define LABEL_HOSTNAME "kubernetes.io/hostname"
#define LABEL_ARCH "kubernetes.io/arch"
#define LABEL_ZONE "topology.kubernetes.io/zone"
#define LABEL_REGION "topology.kubernetes.io/region"
#define LABEL_BETA_ZONE "failure-domain.beta.kubernetes.io/zone"
#define LABEL_BETA_REGION "failure-domain.beta.kubernetes.io/region"
#define LABEL_INSTANCE_TYPE "node.kubernetes.io/instance-type"
#define LABEL_BETA_INSTANCE_TYPE "beta.kubernetes.io/instance-type"

#define UPSTREAM_DOMAIN "cluster-autoscaler.kubernetes.io/"
/* A group's template has this label, and its hostname is the prefix and the group's name. */
#define LABEL_TEMPLATE_NODE UPSTREAM_DOMAIN "template-node"
#define TEMPLATE_NODE_PREFIX "template-node-for-"
#define ANNOTATION_SAFE_TO_EVICT UPSTREAM_DOMAIN "safe-to-evict"
#define ANNOTATION_DAEMONSET_POD UPSTREAM_DOMAIN "daemonset-pod"
#define ANNOTATION_DAEMONSET_EVICTION UPSTREAM_DOMAIN "enable-ds-eviction"
#define ANNOTATION_SCALE_UP_DELAY UPSTREAM_DOMAIN "pod-scale-up-delay"
#define ANNOTATION_SCALE_DOWN_DISABLED UPSTREAM_DOMAIN "scale-down-disabled"
/* Karpenter's annotation, on pods and on nodes. */
#define ANNOTATION_DO_NOT_DISRUPT "karpenter.sh/do-not-disrupt"
#define ANNOTATION_DELAY_DELETION_PREFIX "delay-deletion." UPSTREAM_DOMAIN
#define ANNOTATION_MIRROR "kubernetes.io/config.mirror"
/* Says that a node's cordon is ours, so that one set by a person is never lifted. */
#define ANNOTATION_CORDONED_BY_US "autoscaler.lua/cordoned"

#define TAINT_TO_BE_DELETED "ToBeDeletedByClusterAutoscaler"
#define TAINT_DELETION_CANDIDATE "DeletionCandidateOfClusterAutoscaler"
/* The cloud has announced that it will take the machine. The value is the deadline, as a Unix time. */
#define TAINT_INTERRUPTED "autoscaler.lua/interrupted"
/* A Fleet's machine registers with this startup taint, and keeps it until it has the Fleet's labels and taints. */
#define TAINT_FLEET_STARTUP "startup-taint." UPSTREAM_DOMAIN "fleet"
#define TAINT_UNSCHEDULABLE "node.kubernetes.io/unschedulable"
#define TAINT_NOT_READY "node.kubernetes.io/not-ready"
#define TAINT_UNREACHABLE "node.kubernetes.io/unreachable"
#define TAINT_DISK_PRESSURE "node.kubernetes.io/disk-pressure"
#define TAINT_NETWORK_UNAVAILABLE "node.kubernetes.io/network-unavailable"

#define OUR_API_VERSION "autoscaler.lua/v1"
#define PRIORITY_CONFIG_MAP "cluster-autoscaler-priority-expander"
