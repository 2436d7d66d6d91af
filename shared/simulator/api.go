package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type object = map[string]any

// encoding sorts the names in an object, and accepts mail whose text is not UTF-8.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// apiError is an error in SES's REST-JSON protocol.
type apiError struct {
	status        int
	code, message string
}

var (
	internalFailure  = apiError{http.StatusInternalServerError, "InternalFailure", "The request failed for an unknown reason."}
	unknownOperation = apiError{http.StatusNotFound, "UnknownOperationException", "The simulator does not have this operation."}
)

func badRequest(format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, "BadRequestException", fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) *apiError {
	return &apiError{http.StatusNotFound, "NotFoundException", fmt.Sprintf(format, args...)}
}

func (e *apiError) write(w http.ResponseWriter) {
	w.Header().Set("X-Amzn-Errortype", e.code)
	writeStatus(w, e.status, object{"message": e.message})
}

func writeJSON(w http.ResponseWriter, value any) { writeStatus(w, http.StatusOK, value) }

func writeStatus(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, value, encoding) // fails only if the caller has gone
}

func readJSON(w http.ResponseWriter, r *http.Request, value any) (ok bool) {
	err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 2*maxMailBytes), value)
	if err != nil {
		badRequest("The request is unreadable: %v.", err).write(w)
	}
	return err == nil
}

func (s *Simulator) apiRoutes() *http.ServeMux {
	const suppressions = "/v2/email/suppression/addresses"
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v2/email/outbound-emails", s.sendEmail)
	mux.HandleFunc("GET /v2/email/account", s.getAccount)
	mux.HandleFunc("GET /v2/email/identities/{identity}", s.getIdentity)
	mux.HandleFunc("GET /v2/email/configuration-sets/{name}/event-destinations", s.getEventDestinations)
	mux.HandleFunc("GET "+suppressions, s.listSuppressions)
	mux.HandleFunc("GET "+suppressions+"/{address}", s.getOrDeleteSuppression)
	mux.HandleFunc("DELETE "+suppressions+"/{address}", s.getOrDeleteSuppression)
	mux.HandleFunc("POST /{$}", s.sendText)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { unknownOperation.write(w) })
	return mux
}

func (s *Simulator) getAccount(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	sent := s.quota.sentLastDay(s.host.Now())
	s.mu.Unlock()
	writeJSON(w, object{
		"SendQuota":               object{"Max24HourSend": cmp.Or(s.options.PerDay, -1), "MaxSendRate": s.options.PerSecond, "SentLast24Hours": sent},
		"SendingEnabled":          true,
		"ProductionAccessEnabled": !s.options.Sandbox,
		"EnforcementStatus":       "HEALTHY",
		"SuppressionAttributes":   object{"SuppressedReasons": []string{"BOUNCE", "COMPLAINT"}},
	})
}

func (s *Simulator) getIdentity(w http.ResponseWriter, r *http.Request) {
	identity, kind := r.PathValue("identity"), "DOMAIN"
	// An address or subdomain that its domain covers is not an identity of its own.
	listed := slices.ContainsFunc(s.options.Identities, func(known string) bool { return strings.EqualFold(known, identity) })
	if len(s.options.Identities) > 0 && !listed {
		notFound("Email identity <%s> does not exist.", identity).write(w)
		return
	}
	if strings.Contains(identity, "@") {
		kind = "EMAIL_ADDRESS"
	}
	writeJSON(w, object{
		"IdentityType":             kind,
		"VerifiedForSendingStatus": true,
		"VerificationStatus":       "SUCCESS",
		"DkimAttributes":           object{"SigningEnabled": true, "Status": "SUCCESS", "SigningAttributesOrigin": "AWS_SES"},
	})
}

func (s *Simulator) getEventDestinations(w http.ResponseWriter, r *http.Request) {
	if name := r.PathValue("name"); !s.hasConfigurationSet(name) {
		notFound("Configuration set <%s> does not exist.", name).write(w)
		return
	}
	destinations := []object{}
	if s.options.OnEvent != nil {
		destinations = append(destinations, object{
			"Name":               "simulator",
			"Enabled":            true,
			"MatchingEventTypes": []string{"SEND", "DELIVERY", "DELIVERY_DELAY", "BOUNCE", "COMPLAINT", "REJECT", "RENDERING_FAILURE"},
			"SnsDestination":     object{"TopicArn": "arn:aws:sns:" + Region + ":" + accountID + ":simulator"},
		})
	}
	writeJSON(w, object{"EventDestinations": destinations})
}

// suppression is an entry in the account's own list.
type suppression struct {
	EmailAddress, Reason string
	LastUpdateTime       int64
}

// Suppress puts an address on the account's list, so that mail to it bounces.
// Other simulated bounces add nothing to that list, so a test can repeat them.
func (s *Simulator) Suppress(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suppressed[strings.ToLower(address)] = suppression{address, "BOUNCE", s.host.Now().Unix()}
}

func (s *Simulator) listSuppressions(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	entries := slices.SortedFunc(maps.Values(s.suppressed), func(a, b suppression) int { return cmp.Compare(a.EmailAddress, b.EmailAddress) })
	s.mu.Unlock()
	writeJSON(w, object{"SuppressedDestinationSummaries": entries})
}

func (s *Simulator) getOrDeleteSuppression(w http.ResponseWriter, r *http.Request) {
	address := strings.ToLower(r.PathValue("address"))
	s.mu.Lock()
	entry := s.suppressed[address]
	listed := entry.EmailAddress == r.PathValue("address") // SES ignores letter case when sending, but not here
	if listed && r.Method == http.MethodDelete {
		delete(s.suppressed, address)
	}
	s.mu.Unlock()
	switch {
	case !listed:
		notFound("The address is not on the suppression list.").write(w)
	case r.Method == http.MethodDelete:
		writeJSON(w, object{})
	default:
		writeJSON(w, object{"SuppressedDestination": entry})
	}
}
