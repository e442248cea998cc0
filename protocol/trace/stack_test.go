package trace

import "testing"

func TestALocationFallsBackOnTheDeepestFrameOutsideDependencies(t *testing.T) {
	for stack, want := range map[string]Code{
		`Traceback (most recent call last):
  File "/srv/main.py", line 3, in <module>
  File "/srv/tools/ship.py", line 41, in ship
    zone = order["zone"]
  File "/srv/.venv/lib/python3.12/site-packages/orm/row.py", line 9, in get
  File "<frozen importlib._bootstrap>", line 2, in load
KeyError: 'zone'`: {"/srv/tools/ship.py", "ship", 41},
		`TypeError: x is undefined
    at parse (/srv/node_modules/zod/index.js:7:1)
    at Array.map (<anonymous>)
    at run (node:internal/process/task_queues:95:5)
    at async Object.ship (file:///srv/ship.mjs:12:30)
    at /srv/main.js:2:1`: {"/srv/ship.mjs", "Object.ship", 12},
		"Error\n    at C:\\srv\\main.js:2:1": {`C:\srv\main.js`, "", 2},
		`java.lang.NullPointerException
	at java.base/java.util.Objects.requireNonNull(Objects.java:233)
	at com.fasterxml.jackson.Mapper.read(Mapper.java:8)
	at com.example.Shipper.ship(Shipper.java:27)
	at com.example.Main.main(Main.java:5)`: {"Shipper.java", "com.example.Shipper.ship", 27},
		`goroutine 7 [running]:
go.opentelemetry.io/otel/sdk/trace.recordStackTrace()
	/go/pkg/mod/go.opentelemetry.io/otel/sdk@v1.30.0/trace/span.go:540 +0x2c
panic({0x1, 0x2})
	/usr/local/go/src/runtime/panic.go:785 +0x132
example.com/shop.(*Shipper).Ship(0xc000, {0x0, 0x0})
	/srv/ship.go:19 +0x1d
main.main()
	/srv/main.go:8 +0x1d`: {"/srv/ship.go", "example.com/shop.(*Shipper).Ship", 19},
		"Error\n    at f (/srv/node_modules/a/b.js:1:1)": {},
		"no frames": {},
	} {
		span := Span{Record: Record{Events: []Event{{Name: exceptionEvent, Attrs: AttrsOf(map[string]any{exceptionStack: stack})}}}}
		if got := span.Location(); got != want {
			t.Errorf("got %+v, want %+v, in\n%s", got, want, stack)
		}
		span.Code = Code{File: "stated.py"}
		if got := span.Location(); got != span.Code {
			t.Errorf("got %+v in place of the stated location", got)
		}
	}
}
