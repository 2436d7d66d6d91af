package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/sheet"
	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/mail/policy"
	"github.com/posthaste-mail/posthaste/shared/service/suppression"
)

type importSuppressionsCommand struct {
	File     string             `arg:"" type:"existingfile" help:"One address a line, a spreadsheet with a column of them, or SES's lines of ADDRESS,REASON."`
	ToColumn string             `placeholder:"NAME" help:"The column of addresses, if it is not called email."`
	Encoding string             `placeholder:"NAME" help:"The file's encoding, if it is not UTF-8 and has no byte order mark."`
	Cause    *suppression.Cause `enum:"manual,bounce,complaint,unsubscribe" help:"manual and bounce stop all email; complaint and unsubscribe only bulk. The default is the reason in SES's file, and otherwise manual."`
	remote
}

const importBatch = 100

// SES's own file has these columns and no header.
var (
	sesColumns = []string{"email", "reason"}
	sesReasons = map[string]suppression.Cause{"BOUNCE": suppression.Bounce, "COMPLAINT": suppression.Complaint}
)

func (c importSuppressionsCommand) Run(ctx context.Context, term terminal, api *client.Client) error {
	// The whole file is read first, so that one which turns out to be unreadable imports nothing.
	byCause, bad, err := c.read(term)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	if len(byCause) == 0 {
		term.say("Addresses suppressed: 0.")
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		addresses := slices.Compact(slices.Sorted(slices.Values(byCause[cause])))
		if err := suppressAll(ctx, api, addresses, cause); err != nil {
			return fmt.Errorf("%w; it is safe to run the import again", err)
		}
		stopped := "bulk email"
		if cause.Stops(policy.Urgent) {
			stopped = "all email, login codes included"
		}
		term.say("Addresses suppressed: %d. The cause is %s, which stops %s.", len(addresses), cause, stopped)
	}
	if bad > 0 {
		return fmt.Errorf("bad rows: %d. Fix them and import the file again", bad)
	}
	return nil
}

func suppressAll(ctx context.Context, api *client.Client, addresses []string, cause suppression.Cause) error {
	for chunk := range slices.Chunk(addresses, importBatch) {
		body := make([]map[string]string, len(chunk))
		for i, address := range chunk {
			body[i] = map[string]string{"email": address, "cause": string(cause)}
		}
		if err := api.Do(ctx, client.Request{Method: http.MethodPost, Path: "/suppressions/batch", Body: body, Repeatable: true}, &struct{}{}); err != nil {
			return err
		}
	}
	return nil
}

func (c importSuppressionsCommand) read(term terminal) (byCause map[suppression.Cause][]string, bad int, err error) {
	file, err := os.Open(c.File)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	rows, err := sheet.Open(file, sheet.Options{Encoding: c.Encoding, AddressColumn: c.ToColumn, DefaultColumns: sesColumns})
	if err != nil {
		return nil, 0, err
	}
	byCause = map[suppression.Cause][]string{}
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return byCause, bad, nil
		} else if err != nil {
			return nil, 0, err
		}
		if addition, problem := c.addition(rows, row); problem != nil {
			bad++
			term.warn("line %d: %s", row.Line, problem)
		} else {
			byCause[addition.Cause] = append(byCause[addition.Cause], addition.Address)
		}
	}
}

func (c importSuppressionsCommand) addition(rows *sheet.Reader, row sheet.Row) (suppression.Addition, error) {
	address, err := rows.Recipient(row)
	if err = cmp.Or(err, suppression.CheckAddable("the address", address.Email)); err != nil {
		return suppression.Addition{}, err
	}
	cause := suppression.Manual
	if rows.Headerless && len(rows.Columns) == len(sesColumns) {
		if cause = sesReasons[strings.ToUpper(row.Cells[1])]; cause == "" {
			return suppression.Addition{}, errors.New(`the second cell must be BOUNCE or COMPLAINT; if the file is not SES's, add a header row with a column "email"`)
		}
	}
	return suppression.Addition{Address: address.Normal(), Cause: *cmp.Or(c.Cause, &cause)}, nil
}
