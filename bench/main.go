// Bench measures Hearken against its peers on a real broker. Run it with
// `make bench`; docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// settings are the command's flags.
type settings struct {
	workloads, contenders   []string
	brokers                 []string
	topic, profiles         string
	records                 int64
	rounds                  int
	box, rehearsal, timeout time.Duration

	broker string
	suite  suite
	needs  bool
}

func main() {
	s, err := parseFlags(os.Args[1:])
	if err == nil && s.needs {
		fmt.Println(strings.Join(s.neededBrokers(), " "))
	} else if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, s, os.Stdout, os.Stderr)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string) (settings, error) {
	var s settings
	allWorkloads, allContenders := workloadNames(), slices.Sorted(maps.Keys(contenders))

	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	pickedWorkloads := flags.String("workloads", strings.Join(allWorkloads, ","), "the workloads to run")
	pickedContenders := flags.String("contenders", strings.Join(allContenders, ","), "the contenders to run")
	brokers := flags.String("brokers", os.Getenv("KAFKA_BROKERS"), "Kafka's `host:port` list")
	flags.IntVar(&s.rounds, "rounds", 5, "runs of each contender on each workload")
	flags.Int64Var(&s.records, "records", 10_000_000, "records in the largest topic")
	flags.StringVar(&s.topic, "topic", "", "keep the records in topics whose names start with this, and reuse them if they are there")
	flags.StringVar(&s.profiles, "profiles", "", "write a CPU profile of Hearken on each workload to this `directory`")
	flags.DurationVar(&s.box, "box", 5*time.Second, "how long another library's run may last, from its first record")
	flags.DurationVar(&s.rehearsal, "rehearsal", 5*time.Second, "how long a JVM warms up before each run")
	flags.DurationVar(&s.timeout, "timeout", 5*time.Minute, "the limit for one run")
	flags.StringVar(&s.broker, "on", onKafka, "run the workloads of this `broker`; make bench takes each in turn")
	flags.BoolVar(&s.needs, "needs", false, "print the brokers that the workloads need, and run nothing")
	_ = flags.Parse(args) // exits on an error

	s.workloads = strings.Split(*pickedWorkloads, ",")
	s.contenders = strings.Split(*pickedContenders, ",")
	s.brokers = strings.Split(*brokers, ",")
	problems := []error{
		checkNames("workloads", s.workloads, allWorkloads),
		checkNames("contenders", s.contenders, allContenders),
	}
	if errors.Join(problems...) == nil {
		problems = append(problems, s.chooseBroker())
	}
	if s.rounds < 1 || s.records < minRecords {
		problems = append(problems, fmt.Errorf("-rounds must be at least 1, and -records at least %d", minRecords))
	}
	if s.box <= 0 {
		problems = append(problems, errors.New("-box must be positive"))
	}
	if flags.NArg() > 0 {
		problems = append(problems, fmt.Errorf("%q is not a flag: see -help", flags.Arg(0)))
	}
	return s, errors.Join(problems...)
}

func checkNames(flagName string, picked, known []string) error {
	for _, name := range picked {
		if !slices.Contains(known, name) {
			return fmt.Errorf("-%s: %q is not one of %s", flagName, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// run measures each workload, and prints its table to out.
func run(ctx context.Context, s settings, out, progress io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "hearken-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	programs, err := s.suite.build(ctx, s.contenders, dir, progress)
	if err != nil {
		return err
	}

	b, err := newBench(s, programs, progress)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close(ctx)) }()
	for _, name := range s.workloads {
		results, failure := b.measure(ctx, name)
		if failure != nil {
			fmt.Fprintf(progress, "%s FAILED\n", name)
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		if ctx.Err() != nil {
			break
		}
		printResults(out, name, s.suite.workloads[name], results)
	}
	return err
}
