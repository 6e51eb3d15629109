"""Small, made-up job logs with each oddity of their formats."""

SWF = """; Computer: Tiny
; UnixStartTime: 1000000000
; MaxNodes: 8
; MaxProcs: 32 (of 64)
 1  0 10 100  4 50.0 -1  4 600 1024 1 7 1 3 2 -1 -1 -1
 2  5 20  -1 -1   -1 -1  8  -1   -1 5 8 1 -1 -1 -1 -1 -1
 3  9  0  40  2   -1 -1 -1  60   -1 2 7 1 3 2 -1 -1 -1
 3\t9 -1  90  2   -1 -1 -1  60   -1 0 7 1 3 2 -1 -1 -1
"""

SACCT = """\
State|JobName|Submit|Start|End|JobID|User|Timelimit|NNodes|NCPUS|ReqMem|AllocTRES|TotalCPU
COMPLETED|a|b "c|T0|T0|T1|1|ann|1-02:03:04|2|8|4Gn||04:00:00
COMPLETED|batch|T0|T0|T1|1.batch|||1|4|||59:00.123
RUNNING|x|T0|T0|Unknown|2_1|bob|UNLIMITED|1|4|500Mc||00:00:00
PENDING|x|T0|Unknown|Unknown|2_[2-6:2,9%4]|bob|30:00|1-2|4|8G||00:00:00
CANCELLED by 5|x|T0|T1|T1|3|bob|Partition_Limit|1|1|0n||00:00:00
CANCELLED|x|T0|None|T1|4|bob|00:10:00|1|2|2147486648Mn||00:00:00
NODE_FAIL|x|T0|T0|T1|5|bob|00:10:00|1|1|1Gn||00:00:00
TIMEOUT|x|T1|T1|T2|5|bob|01:00:00|1|1|1Gn|cpu=16,gres/gpu:a=1,gres/gpu:b=2,mem=1.50G,node=1|00:00:00
"""
for hour in range(3):
    SACCT = SACCT.replace(f"|T{hour}", f"|2024-05-01T0{hour}:00:00")
