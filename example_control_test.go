package hearken_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/hearken-go/hearken"
)

func printer() *hearken.Listener {
	return &hearken.Listener{
		Name:   "printer",
		Topics: []string{"orders"},
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			fmt.Println(m.Value)
			return nil
		}),
	}
}

func ExampleMiddleware() {
	listener := printer()
	listener.Middleware = []hearken.Middleware{func(ctx context.Context, call hearken.Call, next func(context.Context) error) error {
		record, attempt := call.Record(0)
		fmt.Println("begin offset", record.Offset, "attempt", attempt)
		err := next(ctx)
		fmt.Println("end:", err)
		return err
	}}

	runOn(listener, "tea")
	// Output:
	// begin offset 0 attempt 1
	// tea
	// end: <nil>
}

func ExampleDispatch() {
	type Placed struct{ Item string }
	listener := printer()
	listener.Handler = hearken.Dispatch("__TypeId__", map[string]hearken.Handler{
		"com.example.Placed": hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[Placed]) error {
			fmt.Println("placed", m.Value.Item)
			return nil
		}),
		"": listener.Handler,
	})

	runOn(listener, "a record of no type")
	// Output: a record of no type
}

func ExampleListener_Pause() {
	listener := printer()
	listener.Pause()
	listener.Observer.Event = func(e hearken.Event) {
		if e.Kind == hearken.EventStarted {
			fmt.Println(listener.Status().Stalls[0].Reason)
			listener.Resume()
		}
	}

	runOn(listener, "tea")
	// Output:
	// paused
	// tea
}

func ExampleListener_Seek() {
	listener := printer()
	listener.OnAssign = func(ctx context.Context, partitions []hearken.Partition) error {
		fmt.Println("starting at the offset in our own database")
		return listener.Seek(ctx, hearken.AtOffset(0), partitions...)
	}

	runOn(listener, "tea")
	// Output:
	// starting at the offset in our own database
	// tea
}

func ExampleReady() {
	listener := printer()
	mux := http.NewServeMux()
	mux.Handle("GET /readyz", hearken.Ready(listener))
	mux.Handle("GET /livez", hearken.Live(listener))

	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/readyz", nil))
	fmt.Print(w.Code, " ")
	_, _ = io.Copy(os.Stdout, w.Body)
	// Output: 503 printer: new
}
