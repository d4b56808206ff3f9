package trial

// An Order is the body of every record: eight fields, about 200 bytes of JSON.
type Order struct {
	ID          int64  `json:"id"`
	Customer    string `json:"customer"`
	Product     string `json:"product"`
	Quantity    int    `json:"quantity"`
	AmountCents int64  `json:"amount_cents"`
	Currency    string `json:"currency"`
	Address     string `json:"address"`
	Express     bool   `json:"express"`
}
