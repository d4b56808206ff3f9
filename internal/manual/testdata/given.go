// What the manual's fragments take for granted, in either module.
package snippet

import (
	"context"

	"github.com/hearken-go/hearken"
)

var (
	ctx      context.Context
	err      error
	listener *hearken.Listener
)
