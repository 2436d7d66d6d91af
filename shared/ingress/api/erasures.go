package api

import (
	"context"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/mail/message"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/erasure"
)

type erasureRequest struct {
	Email string `json:"email"`
}

// ErasureReceipt is the answer to POST /erasures.
type ErasureReceipt struct {
	Object  string `json:"object"`
	Erased  int    `json:"erased" doc:"How many emails this call erased."`
	HasMore bool   `json:"has_more" doc:"The call stopped at its limit. Repeat it until this is false."`
	Warning string `json:"warning,omitempty" doc:"Present if content may remain, because an email's record was damaged."`
}

// Erasures mounts the route that erases a person.
func (s *Server) Erasures(service erasure.Service) {
	handle(s, route{id: "erasePerson", pattern: "POST /erasures", scope: apikey.Admin, summary: "Erase an address and the email sent to it"},
		func(ctx context.Context, _ caller, in *struct{ Body erasureRequest }) (ErasureReceipt, error) {
			address, err := message.ParseAddress("email", in.Body.Email)
			if err != nil {
				return ErasureReceipt{}, err
			}
			done, err := service.Erase(ctx, address.Normal())
			receipt := ErasureReceipt{Object: "erasure", Erased: done.Mails, HasMore: done.More}
			if len(done.ContentLeft) > 0 {
				receipt.Warning = "A damaged record was erased, but its content could not be found. Delete the items of the data table whose id starts with " +
					"body#" + strings.Join(done.ContentLeft, "# or body#") + "#, or wait for them to expire."
			}
			return receipt, err
		})
}
