// Chaos runs worker processes on throw-away brokers while it kills, freezes, replaces and
// disconnects them and restarts the brokers. It then counts what was lost, duplicated, out
// of order or wrongly dead-lettered, and fails if a guarantee was broken.
//
// Run it from its own directory, as "make chaos" does. A failed run keeps its journal and logs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// options are what the flags ask for.
type options struct {
	targets         []target
	kinds           []kind
	records, faults int
	seed            uint64
	timeout         time.Duration
	keep            bool
}

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := command(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func command(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == workerCommand {
		return work(ctx, args[1])
	}
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	var results []result
	var failures []error
	for _, t := range o.targets {
		if ctx.Err() != nil {
			failures = append(failures, context.Cause(ctx))
			break
		}
		more, err := t.test(ctx, o)
		results = append(results, more...)
		switch {
		case err != nil && t.peer:
			log.Printf("%s, which cannot fail the run: %v", t.name, err)
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", t.name, err))
		}
	}
	report(os.Stdout, o.seed, results)
	return errors.Join(failures...)
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	targetNames := flags.String("targets", names(targets), "what to test, one after another")
	kindNames := flags.String("kinds", names(kinds), "the kinds of fault")
	flags.IntVar(&o.records, "records", 1_000_000, "records for each target; its phase of deploys alone has a tenth more")
	flags.IntVar(&o.faults, "faults", 100, "faults for each target; its phase of deploys alone has a tenth more")
	flags.Uint64Var(&o.seed, "seed", 1, "decides the faults and which records fail")
	flags.DurationVar(&o.timeout, "timeout", 20*time.Minute, "the most that one target may take")
	flags.BoolVar(&o.keep, "keep", false, "keep the journal and the logs of a run that passes, too")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag: see -help", flags.Arg(0))
	}
	if o.faults < 1 || o.records/o.faults < minRecordsPerFault {
		return o, fmt.Errorf("-faults must be 1 or more, and -records at least %d for each", minRecordsPerFault)
	}
	if o.targets, err = choose(targets, *targetNames); err != nil {
		return o, fmt.Errorf("-targets: %w", err)
	}
	if o.kinds, err = choose(kinds, *kindNames); err != nil {
		return o, fmt.Errorf("-kinds: %w", err)
	}
	return o, nil
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return strings.Join(list, ",")
}

// choose returns the items that a list with commas names.
func choose[T fmt.Stringer](all []T, list string) (chosen []T, err error) {
	byName := map[string]T{}
	for _, item := range all {
		byName[item.String()] = item
	}
	for name := range strings.SplitSeq(list, ",") {
		item, known := byName[name]
		if !known {
			return nil, fmt.Errorf("%q is not one of %s", name, names(all))
		}
		chosen = append(chosen, item)
	}
	return chosen, nil
}
