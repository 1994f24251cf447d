/* One warning for each kind that the role does not allow. */
#pragma once

/* Names the rule that is missing and what goes without it, the first time for each resource and list of verbs. */
void warn_forbidden(const char *group, const char *resource, const char *verbs, const char *consequence);
/* Every use of ConfigMaps shares one warning, as a role without any rule for them is common. */
void warn_config_maps_forbidden(const char *namespace, const char *name);
