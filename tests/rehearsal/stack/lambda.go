package stack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// Function is an AWS::Lambda::Function's properties.
type Function struct {
	Code                struct{ S3Key string }
	Role                string
	Architectures       []string
	Timeout, MemorySize int
	Environment         struct{ Variables map[string]string }
	LoggingConfig       struct{ LogGroup, SystemLogLevel string }

	ReservedConcurrentExecutions json.Number
}

// Function returns a function's properties.
func (resources Resources) Function(id string) Function {
	return as[Function](resources[id].Properties)
}

// Bootstrap is the function's binary in an unpacked stack archive.
func (f Function) Bootstrap(archive string) string {
	return filepath.Join(archive, f.Code.S3Key, "bootstrap")
}

// function is one execution environment: a process, and the runtime API that it polls.
type function struct {
	process *exec.Cmd
	api     *httptest.Server
	log     *os.File // a file, so that what a function wrote is there when it answers
	events  chan []byte
	results chan result
	exited  chan struct{}
}

type result struct {
	payload []byte
	failed  bool
}

func (s *Stack) start(id string) (*function, error) {
	properties := s.Resources.Function(id)
	roleID, _ := s.assume("lambda", s.Resources[id].ARN, properties.Role)
	for _, action := range []string{"logs:CreateLogStream", "logs:PutLogEvents"} {
		s.authorize(roleID, need{action: action, resource: arnOf("logs", Region, "log-group:"+properties.LoggingConfig.LogGroup)})
	}
	log, err := os.CreateTemp("", "rehearsal-"+id)
	if err != nil {
		return nil, err
	}
	f := &function{process: exec.Command(properties.Bootstrap(s.Code)), log: log, events: make(chan []byte, 1), results: make(chan result, 1), exited: make(chan struct{})}
	f.api = httptest.NewServer(f.runtimeAPI(time.Duration(properties.Timeout) * time.Second))
	f.process.Stdout, f.process.Stderr = log, log
	for name, value := range properties.Environment.Variables {
		f.process.Env = append(f.process.Env, name+"="+value)
	}
	f.process.Env = append(f.process.Env, "AWS_LAMBDA_RUNTIME_API="+f.api.Listener.Addr().String(), "AWS_ENDPOINT_URL="+s.Endpoint,
		"AWS_LAMBDA_FUNCTION_NAME="+s.Resources[id].Ref,
		"AWS_REGION="+Region, "AWS_ACCESS_KEY_ID="+roleID, "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true")
	if err := f.process.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = f.process.Wait() // Invoke reports the exit, with the log
		close(f.exited)
	}()
	return f, nil
}

func (f *function) runtimeAPI(timeout time.Duration) http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /2018-06-01/runtime/invocation/next", func(w http.ResponseWriter, r *http.Request) {
		select {
		case event := <-f.events:
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "request")
			w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(timeout).UnixMilli(), 10))
			_, _ = w.Write(event) // fails only if the process has gone
		case <-r.Context().Done():
		}
	})
	api.HandleFunc("POST /2018-06-01/runtime/invocation/request/{kind}", func(w http.ResponseWriter, r *http.Request) {
		payload, err := io.ReadAll(r.Body)
		f.results <- result{payload, err != nil || r.PathValue("kind") != "response"}
		w.WriteHeader(http.StatusAccepted)
	})
	return api
}

func (f *function) stop() {
	_ = f.process.Process.Kill() // it may have exited by itself
	<-f.exited
	f.api.Close()
	f.log.Close()
	os.Remove(f.log.Name())
}

func (f *function) output() []byte {
	text, _ := os.ReadFile(f.log.Name()) // our own temporary file
	return text
}

// Invoke runs a function on an event, starting it if it is cold.
func (s *Stack) Invoke(id string, event any) ([]byte, error) {
	f, logged := s.functions[id], 0
	if f != nil {
		logged = len(f.output())
	} else {
		var err error
		if f, err = s.start(id); err != nil {
			s.fault("%s did not start: %v", id, err)
			return nil, err
		}
		s.functions[id] = f
	}
	call := Call{Role: id, Service: "lambda", Operation: "Invoke", Request: encode(event), Start: time.Now()}
	f.events <- call.Request

	r, ended := result{failed: true}, ""
	select {
	case r = <-f.results:
	case <-f.exited:
		ended = "exited"
	case <-time.After(time.Duration(s.Resources.Function(id).Timeout+10) * time.Second): // Lambda allows 10 s to start
		ended = "timed out"
	}
	call.Response = f.output()[logged:]
	s.record(call)
	s.readMetrics(call.Response)
	s.count(metric{"AWS/Lambda", "Errors", s.Resources[id].Ref}, r.failed)
	if ended != "" {
		s.fault("%s %s: %s", id, ended, bytes.TrimSpace(call.Response))
		f.stop()
		delete(s.functions, id)
	}
	if r.failed {
		return nil, errors.New(id + " failed: " + ended + string(r.payload))
	}
	return r.payload, nil
}

// invokeFor is Invoke for a service that needs the function's permission.
func (s *Stack) invokeFor(service, source, functionARN string, event any) ([]byte, error) {
	id := s.Resources.Named(functionARN)
	type permission struct{ FunctionName, Principal, SourceARN string }
	for _, p := range All[permission](s.Resources, "AWS::Lambda::Permission") {
		if s.Resources.Named(p.FunctionName) == id && p.Principal == service+".amazonaws.com" && match([]string{p.SourceARN}, source) != "" {
			return s.Invoke(id, event)
		}
	}
	s.fault("%s may not invoke %s for %s", service, functionARN, source)
	return nil, fmt.Errorf("%s has no permission for %s", functionARN, service)
}

// Logs is all that the running functions have written.
func (s *Stack) Logs() string {
	var logs []byte
	for _, f := range s.functions {
		logs = append(logs, f.output()...)
	}
	return string(logs)
}

// Restart ends every function, so that the next invocation is a cold start.
func (s *Stack) Restart() {
	for id, f := range s.functions {
		f.stop()
		delete(s.functions, id)
	}
}
