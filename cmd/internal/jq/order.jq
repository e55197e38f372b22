# These definitions come before the user's expression. Each does what gojq's operator or function does, and then
# passes the key order of its operands on to the objects that it made. _inherit, _keys, _json and _parse are in Go.

def _edit(f): . as $old | f | _inherit([$old]);
def _each: if type == "object" then .[_keys[]] else .[] end;
def _merged(sources): if type == "object" then _inherit([sources]) end;

# An operator loops over its right operand first, and an object over its first member.
def _join($l; $r): $l + $r | _merged($l, $r);
def _plus(l; r): r as $r | _join(l; $r);
def _times(l; r): r as $r | l as $l | $l * $r | _merged($l, $r);
def _update_plus(p; $x): _edit(p |= _plus(.; $x));
def _update_times(p; $x): _edit(p |= _times(.; $x));

def _gojq_add: add;
def _gojq_base64: @base64;
def _gojq_delpaths($paths): delpaths($paths);
def _gojq_from_entries: from_entries;
def _gojq_fromjson: fromjson;
def _gojq_html: @html;
def _gojq_pick(f): pick(f);
def _gojq_setpath(p; v): setpath(p; v);
def _gojq_uri: @uri;

def map(f): [_each | f];
def add: [_each] | . as $items | _gojq_add | _merged($items[]);
def add(f): [f] | add;
def map_values(f): _edit(.[] |= f);
def pick(f): _edit(_gojq_pick(f));
def setpath(p; v): _edit(_gojq_setpath(p; v));
def walk(f): def visit: if type == "object" then map_values(visit) elif type == "array" then map(visit) end | f; visit;

# The deepest paths go first, so that no step both edits an item of a list and moves it.
def delpaths($paths):
  reduce ($paths | group_by(.[:-1] | map(scalars) | length) | reverse[]) as $level (.; _edit(_gojq_delpaths($level)));
def del(f): delpaths([path(f)]);

def keys_unsorted: if type == "object" then _keys else keys end;
def to_entries: [keys_unsorted[] as $key | {$key, value: .[$key]}];
def from_entries: map([.] | _gojq_from_entries) | add // {};
def with_entries(f): to_entries | map(f) | from_entries;
def INDEX(rows; key): [rows | {(key | tostring): .}] | add // {};
def INDEX(key): INDEX(_each; key);

def recurse: ., (_each? | recurse);
def paths: path(_each? | ..);
def paths(f): path(_each? | .. | select(f));
def tostream:
  def events($at):
    (keys_unsorted? // []) as $keys
    | if $keys == [] then [$at, .] else ($keys[] as $key | .[$key] | events($at + [$key])), [$at + $keys[-1:]] end;
  events([]);
def fromstream(f):
  foreach f as $event ([];
    (if .[1] then null else .[0] end) as $built
    | if $event | length == 2 then [($built | setpath($event[0]; $event[1])), $event[0] == []]
      else [$built, ($event[0] | length == 1)] end;
    select(.[1])[0]);

def fromjson: _parse as $ordered | _gojq_fromjson | _inherit([$ordered]);
def tojson: _json;
def tostring: if type == "string" then . else _json end;

# gojq's formats call these.
def _tobase64: tostring | _gojq_base64;
def _tohtml: tostring | _gojq_html;
def _touri: tostring | _gojq_uri;

.
