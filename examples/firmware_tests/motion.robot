*** Comments ***
Beside this suite lie motion.golden and the project `motion`, compiled for nucleo_f411re.

*** Settings ***
Library     spikec.robot_keywords.ProjectKeywords

*** Test Cases ***
The Firmware Is Unchanged And Within Budget
    Open Project    ${CURDIR}/motion
    Firmware Should Match Golden Vectors    ${CURDIR}/motion.golden
    Firmware Should Stay Within    accuracy=0.95    cost_per_case=100000    flash=12000    ram=800

The Application Rejects A Short Line
    Start Firmware    nucleo_f411re    ${CURDIR}/motion/firmware/application.elf
    Send Line    1,2
    Next Line Should Be    skipped a line that is not 6 numbers
