package jsonbody

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	gojson "github.com/goccy/go-json"
)

// A target is what is known about a type that bodies are decoded into: above all,
// where goccy/go-json would give it another result than encoding/json.
type target struct {
	typ reflect.Type

	// unlike says that the two may differ for any body.
	unlike bool

	// keepsOnNull says that goccy would leave a slice or map as it is for a null,
	// which shows when its key comes twice.
	keepsOnNull bool

	// quotedInt says that goccy would take "+1" for an integer with the string option.
	quotedInt bool

	// fields holds the names of all struct fields within the type, in lower case.
	fields map[string]bool
}

var targets sync.Map // from reflect.Type to *target

func targetOf(typ reflect.Type) *target {
	if known, ok := targets.Load(typ); ok {
		return known.(*target)
	}
	t := &target{typ: typ, fields: map[string]bool{}}
	t.inspect(typ, map[reflect.Type]bool{})
	targets.Store(typ, t)
	return t
}

// fastFor reports whether goccy can be trusted with the body.
func (t *target) fastFor(body []byte) bool {
	switch {
	case t.unlike,
		t.keepsOnNull && bytes.Contains(body, []byte("null")),
		t.quotedInt && (bytes.Contains(body, []byte(`"+`)) || bytes.Contains(body, []byte(`"\u002`))):
		return false
	}
	return true
}

func (t *target) inspect(typ reflect.Type, seen map[reflect.Type]bool) {
	if seen[typ] {
		return
	}
	seen[typ] = true

	kind := typ.Kind()
	switch {
	case hasContextMethod(typ):
		t.unlike = true // only goccy calls it
	case decodesItself(typ):
		// Only goccy calls a method that an unnamed struct has by embedding.
		t.unlike = t.unlike || typ.Name() == ""
		t.keepsOnNull = t.keepsOnNull || !decodesJSON(typ) && (kind == reflect.Slice || kind == reflect.Map)
	case kind == reflect.Float32:
		t.unlike = true // goccy rounds twice, by way of float64
	case kind == reflect.Struct:
		t.inspectFields(typ, seen)
	case kind == reflect.Map:
		t.unlike = t.unlike || !isPlainKey(typ.Key())
		t.inspect(typ.Elem(), seen)
	case kind == reflect.Pointer:
		t.unlike = t.unlike || typ.Name() != "" // it hides its element's methods from encoding/json
		t.inspect(typ.Elem(), seen)
	case kind == reflect.Slice, kind == reflect.Array:
		t.keepsOnNull = t.keepsOnNull || kind == reflect.Slice && typ.Elem().Kind() == reflect.Uint8
		t.inspect(typ.Elem(), seen)
	}
}

func (t *target) inspectFields(typ reflect.Type, seen map[reflect.Type]bool) {
	for field := range typ.Fields() {
		tag := field.Tag.Get("json")
		if tag == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		t.fields[strings.ToLower(name)], t.fields[strings.ToLower(field.Name)] = true, true

		elem := field.Type
		if elem.Kind() == reflect.Pointer {
			elem = elem.Elem()
		}
		if slices.Contains(strings.Split(options, ","), "string") {
			// Of other kinds goccy takes more spellings, and gives methods other bytes.
			t.unlike = t.unlike || decodesItself(elem) || !isInteger(elem) && elem.Kind() != reflect.Bool
			t.quotedInt = t.quotedInt || isInteger(elem)
		}
		// A struct gets here although it embeds a method only if that method is
		// ambiguous. The embedded type's fields are then decoded after all.
		t.unlike = t.unlike || field.Anonymous && decodesItself(elem)
		t.inspect(field.Type, seen)
	}
}

// isPlainKey reports whether both decoders read a map's keys alike. goccy takes
// more kinds, and prefers UnmarshalText where encoding/json prefers UnmarshalJSON.
func isPlainKey(typ reflect.Type) bool {
	return !decodesJSON(typ) && (decodesText(typ) && typ.Name() != "" || typ.Kind() == reflect.String || isInteger(typ))
}

func isInteger(typ reflect.Type) bool {
	return reflect.Int <= typ.Kind() && typ.Kind() <= reflect.Uintptr
}

func decodesItself(typ reflect.Type) bool { return decodesJSON(typ) || decodesText(typ) }

func decodesJSON(typ reflect.Type) bool {
	return reflect.PointerTo(typ).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func decodesText(typ reflect.Type) bool {
	return reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func hasContextMethod(typ reflect.Type) bool {
	return reflect.PointerTo(typ).Implements(reflect.TypeFor[gojson.UnmarshalerContext]())
}
