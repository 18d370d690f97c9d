apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  replicas: 1
  # Two services cannot share one folder of state.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "plimsoll.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "plimsoll.selector" . | nindent 8 }}
      annotations:
        # The file is read once, so a change to it must replace the pod.
        checksum/config: {{ include "plimsoll.config" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ include "plimsoll.name" . | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: plimsoll
          image: "{{ required "set image.repository" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args:
            - serve
            - /etc/plimsoll/serve.toml
            - --listen=0.0.0.0:9877
            - --token-file=/etc/plimsoll-token/token
            - --state=/var/lib/plimsoll
          ports:
            - {name: http, containerPort: 9877}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          # Not /readyz, so that it is scraped even while it has only failures to report.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/plimsoll, readOnly: true}
            - {name: token, mountPath: /etc/plimsoll-token, readOnly: true}
            - {name: state, mountPath: /var/lib/plimsoll}
            {{- if .Values.mountedSecret }}
            - {name: secrets, mountPath: /etc/plimsoll-secrets, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "plimsoll.name" . | quote }}}
        - name: token
          secret: {secretName: {{ include "plimsoll.tokenSecret" . }}}
        - name: state
          {{- if .Values.stateClaim }}
          persistentVolumeClaim: {claimName: {{ .Values.stateClaim | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with .Values.mountedSecret }}
        - name: secrets
          secret: {secretName: {{ quote . }}}
        {{- end }}
