port: 80
big: 1000000
ratio: 1.5
text: hello world
nothing: null
items: [a, 1, true, null, {k: v}]
map: {b: 2, a: 1, nested: {x: [1, 2]}}
kinds: [null, false, true, 0, 1, "", s, [], [1], {}, {a: 1}, {a: null, b: {c: 0}}]
words: [FirstName, HTTPServer, NoHTTPS, GO_PATH, GO PATH, go-path, http2xx, HTTP20xOK, Duration2m3s,
  Bld4Floor3rd, _camel__case_, some_words, a.b/c, x1, 1x, "12", aB, "", _, éCole x, ALL, v1Beta2, a-1b]
versions: [0.0.0, 0.0.3, 0.2.5, 1.0.0, 1.2.0, 1.2.3, v1.2.9, 1.3.0-rc.1, 1.3.0-rc.10, "1.3", 2.0.0+b, 1.34.3-gke.1, 01.2.3]
ranges: ["*", "1", "1.2", 1.2.3, 1.x, =1.2.x, "!=1.2", "!=1", "!=1.2.3", ">1", ">1.2", ">1.2.3", "<1.2", "<=1.2",
  "<=1", ">= 1.2, <2", ">=1.2-0", ">1.3.0-rc.2", ~1, ~1.2, ~1.2.3, ~>1.2, ~0.0.0, ^0, ^0.0, ^0.0.3, ^0.2, ^1.2, "^*",
  1.2 - 1.3, <1 || >=2, ">=1.2.0-0 <1.4", =>v1.2, ">*", "<=*", 1.2.x-0]
toml: {s: "a\"b\n", f: 1.5, i: 3, big: 10000000, l: [1, a, {k: v}], z: null, a b: true, t: {u: {v: 1}, w: 2, ts: [{x: 1}]}, ts: [{x: 1}, {x: 2}], e: {}}
