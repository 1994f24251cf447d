# The first rule whose pattern is found in the group's name stands.
rules:
- {groups: "^(compute|batch)", threshold: 0.8}
- {groups: "^general$", threshold: 0.05}
- {groups: "", threshold: 0.5}
