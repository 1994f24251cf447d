%YAML 1.1
--- # a comment
base: &base {cpu: 0x10, memory: 1_000, on: yes, none: ~, text: !!str 12}
merged:
  <<: [*base, {extra: 1.5e3}]
  cpu: "two\tcores \u00e9"
items:
- &first
  block: |
    kept
  folded: >-
    joined
- *first
...
---
---
? key
: [0644, -.5, 'it''s']
