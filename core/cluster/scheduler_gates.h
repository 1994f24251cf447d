/* The scheduler's feature gates that change where a pod fits. Each feature is honoured unless --feature-gates turns it
 * off. They are the same for a whole process, since shapes and devices are decoded by them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The last column is the gate that stands for all of its stage in Kubernetes 1.37, or NULL. */
#define EACH_SCHEDULER_GATE(ROW)                                                      \
    ROW(GATE_ADMIN_ACCESS, "DRAAdminAccess", NULL)                                    \
    ROW(GATE_CONSUMABLE_CAPACITY, "DRAConsumableCapacity", "AllBeta")                 \
    ROW(GATE_DERIVED_ATTRIBUTES, "DRADerivedAttributes", "AllAlpha")                  \
    ROW(GATE_BINDING_CONDITIONS, "DRADeviceBindingConditions", "AllBeta")             \
    ROW(GATE_COMPATIBILITY_GROUPS, "DRADeviceCompatibilityGroups", "AllAlpha")        \
    ROW(GATE_DEVICE_TAINT_RULES, "DRADeviceTaintRules", NULL)                         \
    ROW(GATE_DEVICE_TAINTS, "DRADeviceTaints", NULL)                                  \
    ROW(GATE_EXTENDED_RESOURCE, "DRAExtendedResource", NULL)                          \
    ROW(GATE_FRACTIONAL_RANGE, "DRAFractionalCapacityRange", "AllBeta")               \
    ROW(GATE_LIST_ATTRIBUTES, "DRAListTypeAttributes", "AllAlpha")                    \
    ROW(GATE_NODE_ALLOCATABLE, "DRANodeAllocatableResources", "AllAlpha")             \
    ROW(GATE_OPTIONAL_OPERATIONS, "DRAOptionalNodeOperations", "AllAlpha")            \
    ROW(GATE_PARTITIONABLE_DEVICES, "DRAPartitionableDevices", "AllBeta")             \
    ROW(GATE_PRIORITIZED_LIST, "DRAPrioritizedList", NULL)                            \
    ROW(GATE_DEVICE_STATUS, "DRAResourceClaimDeviceStatus", NULL)                     \
    ROW(GATE_WORKLOAD_CLAIMS, "DRAWorkloadResourceClaims", "AllBeta")                 \
    ROW(GATE_GANG_SCHEDULING, "GangScheduling", NULL)                                 \
    ROW(GATE_GENERIC_WORKLOAD, "GenericWorkload", "AllBeta")                          \
    ROW(GATE_POD_LEVEL_RESIZE, "InPlacePodLevelResourcesVerticalScaling", "AllBeta")  \
    ROW(GATE_RESIZE, "InPlacePodVerticalScaling", NULL)                               \
    ROW(GATE_SPREAD_MATCH_LABEL_KEYS, "MatchLabelKeysInPodTopologySpread", "AllBeta") \
    ROW(GATE_DECLARED_FEATURES, "NodeDeclaredFeatures", NULL)                         \
    ROW(GATE_POD_LEVEL_RESOURCES, "PodLevelResources", "AllBeta")                     \
    ROW(GATE_COMPARING_TOLERATIONS, "TaintTolerationComparisonOperators", "AllAlpha") \
    ROW(GATE_VOLUME_LIMIT_SCALING, "VolumeLimitScaling", "AllBeta")

#define SCHEDULER_GATE_CONSTANT(constant, name, stage) constant,
enum scheduler_gate { EACH_SCHEDULER_GATE(SCHEDULER_GATE_CONSTANT) SCHEDULER_GATE_COUNT };

extern const char *const scheduler_gate_names[SCHEDULER_GATE_COUNT], *const scheduler_gate_stages[SCHEDULER_GATE_COUNT];
/* Written once, before any object is read. */
extern bool scheduler_gate_is_off[SCHEDULER_GATE_COUNT];
