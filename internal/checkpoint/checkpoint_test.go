package checkpoint

import (
	"errors"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/hearken-go/hearken/driver"
)

var topicID = [16]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}

const header = "hearken:1:AQIDBAUGBwgJCgsMDQ4PEA:"

// Brokers hold these strings. A change to any of them needs a new version.
var golden = []struct {
	name     string
	progress driver.Progress
	epoch    int32
	metadata string
}{
	{"nothing to say", driver.At(7), NoEpoch, ""},
	{
		"a marker alone",
		driver.Progress{Offset: 7, Horizon: 7, Marker: driver.Marker{Caution: driver.Watch}},
		NoEpoch,
		header + "7:1:0:0:0:7::::5036b425",
	},
	{
		"one stuck record",
		driver.Progress{Offset: 1000, Horizon: 201001, Pending: []driver.Pending{{Offset: 1000, Attempts: 3}}},
		0,
		header + "1000:0:0:0:0:201001:A:A:AD:4122489e",
	},
	{
		"every field",
		driver.Progress{
			Offset: 100, Horizon: 2000,
			Pending: []driver.Pending{{Offset: 100, Attempts: 2}, {Offset: 101}, {Offset: 133}, {Offset: 166, Attempts: 40}, {Offset: 1191}},
			Marker:  driver.Marker{Caution: driver.Isolate, Suspect: 101, Runs: 1, Convicted: true},
		},
		7,
		header + "100:2:1:1:101:2000:H:AAfgBggB:ACCoB:08ebe0f6",
	},
}

func TestVersion1(t *testing.T) {
	for _, c := range golden {
		t.Run(c.name, func(t *testing.T) {
			if got := Encode(c.progress, topicID, c.epoch, DefaultLimit); got != c.metadata {
				t.Errorf("Encode = %q, want %q", got, c.metadata)
			}
			got, epoch, err := Decode(c.metadata, c.progress.Offset, topicID)
			if err != nil || epoch != c.epoch || !reflect.DeepEqual(got, c.progress) {
				t.Errorf("Decode = %+v, %d, %v; want %+v, %d", got, epoch, err, c.progress, c.epoch)
			}
		})
	}
}

// sealed gives text a right checksum, so that only its content can be at fault.
func sealed(text string) string { return text + checksum([]byte(text)) }

func TestDecodeFallsBackToTheOffset(t *testing.T) {
	good := sealed(header + "7:0:0:0:0:20:H:AB:AC:")
	for _, c := range []struct {
		name, metadata string
		want           error
	}{
		{"a member id", "hearken-0b9c5d3e-6f0a-4c1e-9d57-2f6a1f3c8e11", nil},
		{"another client's JSON", `{"hearken:":1}`, nil},
		{"a later version", "hearken:2:anything", errVersion},
		{"another topic", sealed("hearken:1:AAAAAAAAAAAAAAAAAAAAAA:7:0:0:0:0:20:H:AB:AC:"), errTopic},
		{"another offset", sealed(header + "6:0:0:0:0:20:H:AB:AC:"), errOffset},
		{"cut short", good[:len(good)-1], errDamaged},
		{"a changed horizon", strings.Replace(good, ":20:", ":21:", 1), errDamaged},
		{"a missing field", sealed(header + "7:0:0:0:20:H:AB:AC:"), errDamaged},
		{"an unknown caution", sealed(header + "7:3:0:0:0:20:H:AB:AC:"), errDamaged},
		{"an epoch that overflows", sealed(header + "7:0:0:0:0:20:ggggggC:AB:AC:"), errDamaged},
		{"negative runs", sealed(header + "7:0:0:-1:0:20:H:AB:AC:"), errDamaged},
		{"a horizon with nothing pending", sealed(header + "7:0:0:0:0:20:H:::"), errDamaged},
		{"a horizon below the offset", sealed(header + "7:0:0:0:0:3:H:A::"), errDamaged},
		{"a done first record", sealed(header + "7:0:0:0:0:20:H:B::"), errDamaged},
		{"a record at the horizon", sealed(header + "7:0:0:0:0:9:H:AB::"), errDamaged},
		{"an unfinished varint", sealed(header + "7:0:0:0:0:20:H:Ag::"), errDamaged},
		{"a varint that overflows", sealed(header + "7:0:0:0:0:20:H:AggggggggggggI::"), errDamaged},
		{"a foreign digit", sealed(header + "7:0:0:0:0:20:H:A!::"), errDamaged},
		{"attempts for no record", sealed(header + "7:0:0:0:0:20:H:AB:CC:"), errDamaged},
		{"half a pair of attempts", sealed(header + "7:0:0:0:0:20:H:AB:A:"), errDamaged},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, _, err := Decode(c.metadata, 7, topicID)
			if !errors.Is(err, c.want) || !reflect.DeepEqual(got, driver.At(7)) {
				t.Errorf("Decode = %+v, %v; want the bare offset and %v", got, err, c.want)
			}
		})
	}
	if _, _, err := Decode(good, 7, topicID); err != nil {
		t.Errorf("the undamaged checkpoint was refused: %v", err)
	}
}

func TestTheLongestHeaderFitsItsFrame(t *testing.T) {
	p := driver.At(math.MaxInt64)
	p.Marker = driver.Marker{Caution: driver.Isolate, Suspect: math.MaxInt64, Runs: math.MaxInt, Convicted: true}
	if Encode(p, topicID, math.MaxInt32, maxFrame) == "" {
		t.Errorf("the header takes %d bytes, over maxFrame", len(Encode(p, topicID, math.MaxInt32, DefaultLimit)))
	}
}

func TestCapacityAtTheDefaultLimit(t *testing.T) {
	p := driver.Progress{Horizon: 10_000}
	for offset := range p.Horizon {
		p.Pending = append(p.Pending, driver.Pending{Offset: offset, Attempts: 1})
	}
	got, _, err := Decode(Encode(p, topicID, math.MaxInt32, DefaultLimit), 0, topicID)
	if err != nil || got.Horizon != 2976 {
		t.Fatalf("Horizon = %d, %v; want 2976", got.Horizon, err)
	}
	if got.Pending[495].Attempts != 1 {
		t.Error("attempts were kept for fewer than 496 records")
	}
}

func TestDecodeAllocatesLittleForHostileInput(t *testing.T) {
	const wide = header + "0:0:0:0:0:9223372036854775807:H:"
	for name, metadata := range map[string]string{
		"separators":       header + strings.Repeat(":", 16<<20),
		"too many offsets": sealed(wide + strings.Repeat("A", 16<<20) + "::"),
		"the most offsets": sealed(wide + strings.Repeat("A", maxLength-maxFrame) + "::"),
		"a huge gap":       sealed(wide + "A____________D::"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, _ = Decode(metadata, 0, topicID)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
			t.Errorf("%s: Decode allocated %d bytes", name, used)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range golden {
		f.Add(c.metadata[:max(len(c.metadata)-checksumLength, 0)], c.progress.Offset)
	}
	f.Fuzz(func(t *testing.T, text string, offset int64) {
		for _, metadata := range []string{text, sealed(text)} {
			p, _, err := Decode(metadata, offset, topicID)
			if p.Offset != offset || !wellFormed(p) || err != nil && !reflect.DeepEqual(p, driver.At(offset)) {
				t.Fatalf("Decode(%q) = %+v, %v", metadata, p, err)
			}
		}
	})
}

// wellFormed checks the rules of [driver.Progress].
func wellFormed(p driver.Progress) bool {
	if len(p.Pending) == 0 {
		return p.Horizon == p.Offset
	}
	for i := 1; i < len(p.Pending); i++ {
		if p.Pending[i].Offset <= p.Pending[i-1].Offset {
			return false
		}
	}
	return p.Pending[0].Offset == p.Offset && p.Pending[len(p.Pending)-1].Offset < p.Horizon
}
