package hearken

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hearken-go/hearken/internal/engine"
)

// Dispatch returns a handler that chooses among several, each with its own type, by the value of
// a header. Spring names the type in "__TypeId__". The handler under the empty string takes the
// records that match no other; if there is none, they fail for good.
//
// The handlers come from [Each] or [Async]. They share the listener's order and policy.
func Dispatch(header string, handlers map[string]Handler) Handler {
	handlers = maps.Clone(handlers)
	names := slices.Sorted(maps.Keys(handlers))

	var p problems
	p.when(header == "", "Dispatch has no header: name the one that holds the type")
	p.when(len(handlers) == 0, "Dispatch has no handlers")
	for _, name := range names {
		h := handlers[name]
		p.when(h.shape.Bind == nil || h.shape.Batch != nil, "Dispatch: the handler for %q must come from Each or Async", name)
		p.when(h.problem != nil, "Dispatch: for %q: %w", name, h.problem)
	}

	return Handler{problem: errors.Join(p...), shape: engine.Shape{
		Bind: func(call *engine.Call) func(context.Context) error {
			bound := map[string]func(context.Context) error{}
			for name, h := range handlers {
				bound[name] = h.shape.Bind(call)
			}
			return func(ctx context.Context) error {
				rec, _ := call.Peek(0)
				kind := Record(*rec).Header(header)
				handle, ok := bound[string(kind)]
				if !ok {
					handle, ok = bound[""]
				}
				if !ok {
					return Permanent(fmt.Errorf("no handler for %s %.100q: there are handlers for %s", header, kind, strings.Join(names, ", ")))
				}
				return handle(ctx)
			}
		},
	}}
}
