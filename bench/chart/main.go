// Chart draws the table of rates in docs/performance.md, so that the figures stand once:
//
//	go run -C bench ./chart <docs/performance.md >docs/performance.svg
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func main() {
	page, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	svg, err := draw(string(page))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(svg)
}

var (
	// A row has a workload, and then the cells of Hearken, the bare client and the best rival.
	row = regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\|([^|]*/s[^|]*)\\|([^|]*)\\|([^|]*)\\|")
	// A cell has an optional name, and a rate.
	cell = regexp.MustCompile(`^ *([A-Za-z ]*?) *([0-9.]+)([kM]?)/s`)

	names      = [3]string{"Hearken", "Bare client", ""}
	colours    = [3]string{"#1f77b4", "#9aa5b1", "#e08a2e"}
	magnitudes = map[string]float64{"": 1, "k": 1e3, "M": 1e6}
)

type bar struct {
	label, colour string
	rate          float64
}

func barsOf(cells []string) (bars []bar, err error) {
	for i, text := range cells {
		found := cell.FindStringSubmatch(text)
		if found == nil {
			continue
		}
		rate, err := strconv.ParseFloat(found[2], 64)
		if err != nil {
			return nil, err
		}
		bars = append(bars, bar{names[i] + found[1] + " " + found[2] + found[3], colours[i], rate * magnitudes[found[3]]})
	}
	return bars, nil
}

// draw scales each workload to its fastest contender.
func draw(page string) (string, error) {
	const left, longest, step, gap = 120, 420, 15, 10
	var body strings.Builder
	y := 40
	rows := row.FindAllStringSubmatch(page, -1)
	if rows == nil {
		return "", errors.New("the page has no table of rates")
	}
	for _, r := range rows {
		bars, err := barsOf(r[2:])
		if err != nil {
			return "", fmt.Errorf("%s: %w", r[1], err)
		}
		var rates []float64
		for _, b := range bars {
			rates = append(rates, b.rate)
		}
		fmt.Fprintf(&body, "<text x=\"12\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y+11, r[1])
		for _, b := range bars {
			width := max(int(longest*b.rate/slices.Max(rates)), 1)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"13\" fill=\"%s\"/><text x=\"%d\" y=\"%d\">%s</text>\n",
				left, y, width, b.colour, left+width+6, y+11, b.label)
			y += step
		}
		y += gap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="22" font-size="14">Records a second. Each workload has its own scale.</text>
%s</svg>
`, y, &body), nil
}
