// Package tap lets the test kit watch a user's listener without changing it, by
// way of the context given to Run.
package tap

import "context"

type key[T any] struct{}

// With returns a context that carries value.
func With[T any](ctx context.Context, value T) context.Context {
	return context.WithValue(ctx, key[T]{}, value)
}

// From returns the value that [With] stored.
func From[T any](ctx context.Context) (T, bool) {
	value, ok := ctx.Value(key[T]{}).(T)
	return value, ok
}
