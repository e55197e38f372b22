day: 2024-02-29
moment: 2024-02-29 13:14:15.5
zoned: 2024-02-29T13:14:15+02:00
shared: &shared [1, 2]
twice: {a: *shared, b: *shared}
indirect: {a: "{{ shared }}", b: "{{ shared }}"}
built: "{{ {'a': shared, 'b': shared} }}"
merged: "{{ indirect | combine({'c': 1}) }}"
again: "{{ indirect }}"
one: "{{ shared }}"
other: "{{ shared }}"
broken: {ok: 1, bad: "{{ nope }}"}
holes: [1, "{{ nope }}", 3]
plain: !unsafe "{{ x }}"
blob: !!binary aGk=
users:
  - {name: bob, age: 30, city: Oslo, keys: [a, b], admin: true}
  - {name: Al, age: 25, city: rome, keys: [], admin: false}
  - {name: cy, age: 30, city: Rome, keys: [c], admin: false, extra: {x: 1}}
addresses: [192.168.1.5, 192.168.1.5/24, 192.168.1.0/24, 192.168.1.255/24, 10.0.0.0/31, 10.0.0.1/31, 8.8.8.8/32, '2001:db8::1',
  'fe80::5/64', '2001:db8::/126', '::ffff:1.2.3.4', 3232235777, 3232235776/24, '2002:c1a8:105::1/48', x]
candidates: [10.1.1.1, 10.1.1.0/24, 10.1.1.1/24, 10.1.1.1/32, 8.8.8.8, 100.64.0.1, 127.0.0.1, 224.0.0.1, 240.0.0.1, 0.0.0.0,
  0.0.0.255, 255.255.0.0, 255.255.255.255, '::', '::1', 'fe80::1%e', '2001:db8::/32', '::ffff:10.0.0.1', '::ffff:127.0.0.1',
  '2002:c000::1', '2001::1', 'ff02::1', '4000::1', '2600::1', x, '', '5', '00:11:22:33:44:55', 0011.2233.4455,
  '001122334455', 00-11-22-33-44-55, 001122-334455]
