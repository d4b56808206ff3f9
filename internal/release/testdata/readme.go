// This is what the README's first example leaves to its reader.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/kafka"
)

type Order struct {
	ID string `json:"id"`
}

func charge(_ context.Context, order Order) error {
	if order.ID == "declined" {
		return errors.New("the card is declined")
	}
	fmt.Println(order.ID)
	return nil
}

func main() {
	// The README's example goes here.
}
