broken: "{{ 1 / 0 }}"
cyc: "{{ cyc }}"
abc: [a, b, c]
nums: [3, 1, 2]
d: {a: 1, b: [1, 2], c: {x: 1}}
half: {good: 1, bad: "{{ nope }}"}
halfl: [1, "{{ nope }}"]
ref: "{{ abc }}"
tup: "{{ (1, 2) }}"
rng: "{{ range(3) }}"
om: "{{ omit }}"
oml: [1, "{{ omit }}"]
nul: null
day: 2021-03-04
stamp: 2021-03-04 05:06:07
zoned: 2021-03-04 05:06:07.25+02:00
