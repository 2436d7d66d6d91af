package main

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/posthaste-mail/posthaste/shared/service/alert"
)

type object = map[string]any

// grafanaDashboard has a panel for each alarm that Prometheus evaluates, with its threshold drawn in.
func grafanaDashboard([]byte) ([]byte, error) {
	var panels []object
	add := func(title, description, query string, field object) {
		const width, height, perRow = 8, 8, 3
		n := len(panels)
		panels = append(panels, object{
			"id": n + 1, "type": "timeseries", "title": title, "description": description,
			"gridPos":     object{"x": n % perRow * width, "y": n / perRow * height, "w": width, "h": height},
			"datasource":  object{"type": "prometheus", "uid": "${datasource}"},
			"targets":     []object{{"refId": "A", "expr": query, "legendFormat": "{{instance}} {{lane}}{{type}}"}},
			"fieldConfig": object{"defaults": field, "overrides": []object{}},
		})
	}
	add("Backlog, by lane", "Email that is due, or being submitted.", "posthaste_backlog_mails", object{"unit": "short"})
	add("Deferred, by lane", "Email that waits for a retry, a paused provider or its scheduled time.", "posthaste_deferred_mails", object{"unit": "short"})
	for _, a := range prometheusAlarms() {
		under, over := "green", "red"
		if a.Comparison == alert.Below {
			under, over = over, under
		}
		s := scraped[a.Metric]
		add(s.title, "Past the line: "+a.Description(), reading(a), object{
			"unit": s.unit, "custom": object{"thresholdsStyle": object{"mode": "dashed"}},
			"thresholds": object{"mode": "absolute", "steps": []object{{"color": under, "value": nil}, {"color": over, "value": a.Threshold}}},
		})
	}
	text, err := json.Marshal(object{
		"uid": "posthaste", "title": "Posthaste", "schemaVersion": 39, "refresh": "1m", "time": object{"from": "now-6h", "to": "now"},
		"templating": object{"list": []object{{"name": "datasource", "label": "Prometheus", "type": "datasource", "query": "prometheus"}}},
		"panels":     panels,
	}, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
